// An editor for one read-only statement, and its result. The URL holds the statement that was last run.
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { fetchQuery, isNumeric, numberOf, type Table, type Values } from "../../api/tables";
import { useRequest } from "../../shell/hooks";
import { Loading, Problem } from "../../shell/notices";
import type { PageProps, Scope } from "../../shell/page";
import { windowAround } from "../links";
import { Loaded } from "../parts/Loaded";
import { DataTable, type TableSpec } from "../table/DataTable";
import { showTime } from "../units";
import { EXAMPLES } from "./examples";
import { Reference, SCHEMA } from "./Reference";

async function load(scope: Scope, signal: AbortSignal) {
  return { report: await fetchQuery(scope, SCHEMA, signal) };
}

function locate({ start_ps, dur_ps }: Values) {
  return isNumeric(start_ps) && isNumeric(dur_ps) ? windowAround(numberOf(start_ps), numberOf(dur_ps)) : undefined;
}

function Result({ page, sql }: { page: PageProps; sql: string }) {
  const { scope, hosts } = page;
  const run = useCallback(
    async (signal: AbortSignal) => {
      const startMs = performance.now();
      return { answer: await fetchQuery(scope, sql, signal), tookMs: performance.now() - startMs };
    },
    [scope, sql],
  );
  const { value, error, reload } = useRequest(run);
  // Only with one host is a row's time known to be on the timeline's clock.
  const hasTimes = hosts.length === 1 && ["start_ps", "dur_ps"].every((name) => value?.answer.columns.includes(name));
  const spec = useMemo((): TableSpec => ({ label: "Result", locate: hasTimes ? locate : undefined }), [hasTimes]);
  if (error !== undefined) return <Problem title="The statement failed" message={error} onAction={reload} />;
  if (!value) return <Loading title="Running" />;
  return (
    <DataTable page={page} spec={spec} table={value.answer}>
      {value.answer.isCut ? (
        <span class="cut">The result is cut here. The command contrail query gives all of it.</span>
      ) : (
        `in ${showTime(value.tookMs * 1e9, 2)}`
      )}
    </DataTable>
  );
}

function Workbench({ page, schema }: { page: PageProps; schema: Table }) {
  const sql = page.fields.sql ?? EXAMPLES[0]?.sql ?? "";
  const editor = useRef<HTMLTextAreaElement>(null);
  const [draft, setDraft] = useState(sql);
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => setDraft(sql), [sql]);

  function run(next: string) {
    setDraft(next);
    if (next === sql) setAttempt(attempt + 1);
    else page.setFields({ sql: next, sort: undefined, filter: undefined, row: undefined }, true);
  }
  function insert(text: string) {
    const element = editor.current;
    if (!element) return;
    element.setRangeText(text, element.selectionStart, element.selectionEnd, "end");
    element.focus();
    setDraft(element.value);
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    run(editor.current?.value ?? draft);
  }

  return (
    <div class="sql">
      <Reference schema={schema} onRun={run} onInsert={insert} />
      <div class="sql-main">
        <div class="sql-editor">
          <textarea
            ref={editor}
            aria-label="Statement"
            rows={5}
            spellcheck={false}
            autocapitalize="off"
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <footer>
            <button class="button button-primary" onClick={() => run(draft)}>
              Run
            </button>
            <span class="muted">Ctrl+Enter</span>
            <span class="muted">
              One read-only SQLite statement. Columns that end in _ps, _bytes or _pct are scaled.
            </span>
          </footer>
        </div>
        <Result key={attempt} page={page} sql={sql} />
      </div>
    </div>
  );
}

export function SqlPage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report }) => <Workbench page={page} schema={report} />}
    </Loaded>
  );
}
