// The pieces of a dashboard.
import type { ComponentChildren } from "preact";
import { clamp } from "../../time";
import { showPercent, showTime } from "../units";

interface CardProps {
  title: string;
  /** At the end of the title's line. */
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Figure({ title, value, note }: { title: string; value: string; note?: ComponentChildren }) {
  return (
    <div class="figure" role="group" aria-label={title}>
      <span class="muted">{title}</span>
      <strong>{value}</strong>
      <span class="muted">{note}</span>
    </div>
  );
}

export function ShareBar({ pct }: { pct: number }) {
  return (
    <span class="share-bar">
      <span style={{ width: `${clamp(pct, 0, 100)}%` }} />
    </span>
  );
}

export interface Share {
  readonly label: string;
  /** The class that gives it its colour. */
  readonly series: string;
  readonly timePs: number;
  readonly pct: number;
}

export function Shares({ shares }: { shares: readonly Share[] }) {
  return (
    <ul class="shares" tabIndex={shares.length > 4 ? 0 : undefined}>
      {shares.map(({ label, series, timePs, pct }) => (
        <li key={label} class={series}>
          <span class="swatch" />
          <span class="cell-head" title={label}>
            {label}
          </span>
          <span class="muted">{showTime(timePs)}</span>
          <span>{showPercent(pct)}</span>
          <ShareBar pct={pct} />
        </li>
      ))}
    </ul>
  );
}
