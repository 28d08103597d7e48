// The canvas's colours. Those of the page around it are in app.css.
import type { Theme } from "../shell/theme";

export interface Palette {
  readonly background: string;
  readonly panel: string;
  readonly header: string;
  readonly hostHeader: string;
  readonly border: string;
  readonly borderStrong: string;
  readonly grid: string;
  readonly text: string;
  readonly muted: string;
  readonly busy: string;
  readonly accent: string;
  readonly accentFill: string;
  readonly areaFill: string;
  readonly mark: string;
  readonly sliceText: string;
  readonly slices: readonly string[];
  /** Of slices that a search does not match. */
  readonly dimmed: string;
}

// Slices have the hues of Paul Tol's "light" scheme, made to be told apart by the colour-blind under black text.
export const PALETTES: Readonly<Record<Theme, Palette>> = {
  light: {
    background: "#ffffff",
    panel: "#f8f9fb",
    header: "#eef1f5",
    hostHeader: "#e3e7ed",
    border: "#e3e7ed",
    borderStrong: "#cdd4de",
    grid: "#f0f2f6",
    text: "#1b222c",
    muted: "#5d6879",
    busy: "#b0bbca",
    accent: "#2563c9",
    accentFill: "#c5d9f7",
    areaFill: "#2563c926",
    mark: "#10151c",
    sliceText: "#10151c",
    slices: ["#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33"],
    dimmed: "#dfe3e9",
  },
  dark: {
    background: "#14181e",
    panel: "#191e26",
    header: "#222933",
    hostHeader: "#272e39",
    border: "#272e39",
    borderStrong: "#3a4453",
    grid: "#1d232b",
    text: "#e2e7ee",
    muted: "#98a4b5",
    busy: "#66758c",
    accent: "#7ab0ff",
    accentFill: "#223c61",
    areaFill: "#7ab0ff29",
    mark: "#ffffff",
    sliceText: "#0b0e13",
    slices: ["#6692be", "#cd7558", "#cdbe75", "#db92a1", "#84bedb", "#3aa184", "#a1af2c"],
    dimmed: "#333c49",
  },
};

/** Names that differ only in their digits and dots, such as fusion and fusion.2, share a colour. */
export function colorIndex(palette: Palette, name: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < Math.min(name.length, 120); i++) {
    const code = name.charCodeAt(i);
    if (code !== 0x2e && (code < 0x30 || code > 0x39)) hash = Math.imul(hash ^ code, 0x01000193);
  }
  return (hash >>> 8) % palette.slices.length;
}
