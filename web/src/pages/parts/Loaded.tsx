// Waits for a page's data, and shows progress, a failure or the capture's warnings.
import type { ComponentChildren } from "preact";
import { useCallback, useState } from "preact/hooks";
import type { Answer } from "../../api/tables";
import { useRequest } from "../../shell/hooks";
import { Indexing } from "../../shell/Indexing";
import { Problem, Warnings } from "../../shell/notices";
import type { Scope } from "../../shell/page";

interface Data {
  readonly report: Answer;
}

interface LoadedProps<T> {
  scope: Scope;
  /** Must stay the same function. */
  load: (scope: Scope, signal: AbortSignal) => Promise<T>;
  children: (data: T) => ComponentChildren;
}

function Attempt<T extends Data>({ scope, load, children, onRetry }: LoadedProps<T> & { onRetry: () => void }) {
  const { value, error } = useRequest(useCallback((signal: AbortSignal) => load(scope, signal), [scope, load]));
  if (error !== undefined) return <Problem title="This page could not be loaded" message={error} onAction={onRetry} />;
  if (!value) return <Indexing scope={scope} />;
  return (
    <div class="page">
      <Warnings warnings={value.report.warnings} />
      <div class="page-body">{children(value)}</div>
    </div>
  );
}

/** A retry starts afresh, so that it shows its own progress in place of the old message. */
export function Loaded<T extends Data>(props: LoadedProps<T>) {
  const [attempt, setAttempt] = useState(0);
  return <Attempt key={attempt} {...props} onRetry={() => setAttempt(attempt + 1)} />;
}
