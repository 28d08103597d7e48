// Icons that only these pages use.
const PATHS = {
  down: "M8 3.5v9M4.5 9L8 12.5 11.5 9",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10",
  timeline: "M2 4h7M5 8h9M3.5 12h5",
  up: "M8 12.5v-9M4.5 7L8 3.5 11.5 7",
};

export function Glyph({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
