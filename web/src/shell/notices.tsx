// What a page shows in place of its content, or above it.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../format";
import { Icon } from "./Icon";

export function Loading({ title, detail }: { title: string; detail?: string }) {
  return (
    <div class="notice notice-loading" role="status">
      <div class="spinner" />
      <h2>{title}</h2>
      {detail && <p>{detail}</p>}
    </div>
  );
}

interface ProblemProps {
  title: string;
  message: string;
  action?: string;
  onAction: () => void;
  /** Further buttons. */
  children?: ComponentChildren;
}

export function Problem({ title, message, action = "Try again", onAction, children }: ProblemProps) {
  return (
    <div class="notice" role="alert">
      <h2>{title}</h2>
      <p class="message">{message}</p>
      <div class="choices">
        {children}
        <button class="button" onClick={onAction}>
          {action}
        </button>
      </div>
    </div>
  );
}

export function ErrorBanner({ message, onRetry }: { message: string; onRetry: () => void }) {
  return (
    <div class="banner banner-error" role="alert">
      <Icon name="warning" />
      <p>{message}</p>
      <button class="link" onClick={onRetry}>
        Try again
      </button>
    </div>
  );
}

const WARNINGS_AT_FIRST = 2;

export function Warnings({ warnings }: { warnings: readonly string[] }) {
  const [open, setOpen] = useState(false);
  if (warnings.length === 0) return null;
  const more = warnings.length - WARNINGS_AT_FIRST;
  return (
    <section class="banner banner-warning" aria-label="Warnings">
      <Icon name="warning" />
      <ul>
        {(open ? warnings : warnings.slice(0, WARNINGS_AT_FIRST)).map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
      {more > 0 && (
        <button class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show fewer" : plural(more, "more warning")}
        </button>
      )}
    </section>
  );
}
