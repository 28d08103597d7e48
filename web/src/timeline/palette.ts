// The canvas's colours. Those of the page around it are in app.css.
import type { Theme } from "../shell/theme";

export interface Palette {
  readonly background: string;
  readonly header: string;
  readonly border: string;
  readonly grid: string;
  readonly busy: string;
  readonly counterFill: string;
  readonly counterLine: string;
  readonly mark: string;
  readonly sliceText: string;
  readonly slices: readonly string[];
}

export const PALETTES: Readonly<Record<Theme, Palette>> = {
  light: {
    background: "#ffffff",
    header: "#eef1f5",
    border: "#e3e7ed",
    grid: "#f0f2f6",
    busy: "#a5b1c2",
    counterFill: "#c5d9f7",
    counterLine: "#2563c9",
    mark: "#10151c",
    sliceText: "#10151c",
    // prettier-ignore
    slices: ["#7fb2f0", "#f2ae66", "#6cc7ab", "#e79bb8", "#b3a0ec", "#e2c95e", "#6fc6e0", "#f0927f", "#a3cb74", "#9aabd0", "#cfa98a"],
  },
  dark: {
    background: "#14181e",
    header: "#222933",
    border: "#272e39",
    grid: "#1d232b",
    busy: "#566479",
    counterFill: "#223c61",
    counterLine: "#7ab0ff",
    mark: "#ffffff",
    sliceText: "#ffffff",
    // prettier-ignore
    slices: ["#3870b8", "#a5611f", "#237f67", "#a84d76", "#715cba", "#86711a", "#227a96", "#b04e3c", "#527d2c", "#56689a", "#89654a"],
  },
};

/** Names that differ only in their digits and dots, such as fusion and fusion.2, share a colour. */
export function sliceColor(palette: Palette, name: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < Math.min(name.length, 120); i++) {
    const code = name.charCodeAt(i);
    if (code !== 0x2e && (code < 0x30 || code > 0x39)) hash = Math.imul(hash ^ code, 0x01000193);
  }
  return palette.slices[(hash >>> 0) % palette.slices.length]!;
}
