// Waits for a page's data, and shows progress, a failure or the capture's warnings.
import type { ComponentChildren } from "preact";
import { useCallback } from "preact/hooks";
import type { Answer } from "../../api/tables";
import { useRequest } from "../../shell/hooks";
import { Indexing } from "../../shell/Indexing";
import { Problem, Warnings } from "../../shell/notices";
import type { Scope } from "../../shell/page";

interface LoadedProps<T> {
  scope: Scope;
  /** Must stay the same function. */
  load: (scope: Scope, signal: AbortSignal) => Promise<T>;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T extends { readonly report: Answer }>({ scope, load, children }: LoadedProps<T>) {
  const { value, error, reload } = useRequest(useCallback((signal: AbortSignal) => load(scope, signal), [scope, load]));
  if (error !== undefined) return <Problem title="This page could not be loaded" message={error} onAction={reload} />;
  if (!value) return <Indexing scope={scope} />;
  return (
    <div class="page">
      <Warnings warnings={value.report.warnings} />
      <div class="page-body">{children(value)}</div>
    </div>
  );
}
