// The frame of what is said about the selection, under the tracks.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { IconButton } from "../../shell/Icon";
import { clamp } from "../../time";
import { useGestures } from "./pointer";

const KEY_STEPS_PX: Readonly<Record<string, number>> = { ArrowUp: 40, ArrowDown: -40 };
const LEAST_HEIGHT_PX = 90;
const LEFT_ABOVE_PX = 280;

export function Panel({ children }: { children: ComponentChildren }) {
  const handle = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(() => Math.round(innerHeight * 0.33));
  const most = Math.max(LEAST_HEIGHT_PX, innerHeight - LEFT_ABOVE_PX);
  const grow = (dy: number) => setHeight((now) => clamp(now + dy, LEAST_HEIGHT_PX, most));
  // The handle follows the pointer, so what is left to go is the pointer's distance from where it took hold.
  useGestures(handle, { drag: (start) => ({ move: ({ y }) => grow(start.y - y) }) });
  return (
    <section class="panel" aria-label="Details" style={{ height: `${Math.min(height, most)}px` }}>
      <div
        class="panel-handle"
        ref={handle}
        role="separator"
        aria-label="Height of the details"
        aria-valuenow={height}
        aria-valuemin={LEAST_HEIGHT_PX}
        aria-valuemax={most}
        tabIndex={0}
        onKeyDown={({ key }) => grow(KEY_STEPS_PX[key] ?? 0)}
      />
      {children}
    </section>
  );
}

export interface PanelActions {
  onFit: () => void;
  onClose: () => void;
}

export function PanelHeader({ title, note, onFit, onClose }: { title: string; note?: string } & PanelActions) {
  return (
    <header>
      <h2 title={title} aria-live="polite">
        {title}
      </h2>
      <span class="lane-note">{note}</span>
      <IconButton icon="fit" label="Fit the selection (F)" onClick={onFit} />
      <IconButton icon="close" label="Close (Esc)" onClick={onClose} />
    </header>
  );
}
