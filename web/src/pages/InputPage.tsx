// How much of a step goes to input, on which hosts, and in which ops.
import { allValues, fetchQuery, fetchReport, numberOf, textOf, type Values } from "../api/tables";
import type { PageProps, Scope } from "../shell/page";
import { findOp, findOperator } from "./links";
import { hasBreakdown, STEP_HOSTS } from "./overview/steps";
import { RECIPES } from "./parts/capture";
import { Card, Shares } from "./parts/cards";
import { Empty } from "./parts/Empty";
import { Loaded } from "./parts/Loaded";
import { titleOf } from "./table/columns";
import { DataTable, type TableSpec } from "./table/DataTable";
import { showPercent, showTime } from "./units";

/** TensorFlow 1 files a copy to a GPU under the GPU. */
function locate(row: Values) {
  if (row.category === "data_loader") return findOperator(row);
  return row.category === "enqueue" ? findOp(row) : findOp(row, "host");
}

const SPEC: TableSpec = {
  label: "Input ops",
  shown: ["name", "self_ps", "share_pct", "total_ps", "occurrences", "category"],
  keyColumns: ["stage_id", "name"],
  sort: "-self_ps",
  facet: "category",
  locate,
};

const CATEGORIES = `SELECT category AS label, sum(self_ps) AS time_ps,
  100.0 * sum(self_ps) / sum(sum(self_ps)) OVER () AS pct FROM input_ops GROUP BY category ORDER BY 2 DESC, 1`;

const HOSTS = `SELECT host AS label, avg(input_ps) AS time_ps, 100.0 * sum(input_ps) / sum(dur_ps) AS pct
  FROM steps WHERE host IN (${STEP_HOSTS}) GROUP BY host ORDER BY 3 DESC, 1`;

const ADVICE: Readonly<Record<string, string>> = {
  data_loader:
    "The job waits for its DataLoader. Raise num_workers, set pin_memory=True for a GPU, or do the work ahead of time.",
  enqueue: "Handing batches to the device takes longest. Send fewer and larger tensors, or prefetch to the device.",
  preprocessing: "Preprocessing takes longest. Map in parallel, prefetch, or do the work ahead of time.",
  read_in_advance: "Reading ahead takes longest. Read more files at once, or from faster storage.",
  read_on_demand: "Reading on demand takes longest. Interleave the readers, and prefetch after them.",
  wait: "The job waits for its next batch. Read and map in parallel and prefetch, or give the queue more threads.",
};

async function load(scope: Scope, signal: AbortSignal) {
  const [report, summary, categories, hosts] = await Promise.all([
    fetchReport(scope, "input", signal),
    fetchReport(scope, "summary", signal, { top: 1 }),
    fetchQuery(scope, CATEGORIES, signal),
    fetchQuery(scope, HOSTS, signal),
  ]);
  return {
    report: { ...report, warnings: summary.warnings },
    facts: summary.facts,
    categories: allValues(categories),
    hosts: allValues(hosts),
  };
}

function lead(facts: Values): string {
  if (!hasBreakdown(facts))
    return facts.step_count ? textOf(facts.verdict) : "There are no steps to take the input's share of.";
  const [input, step] = [facts.input_ps, facts.mean_step_ps].map((ps) => showTime(numberOf(ps)));
  return `Input takes ${showPercent(numberOf(facts.input_pct))} of step time: ${input} of ${step}.`;
}

function toShare({ label, time_ps, pct }: Values) {
  return { label: textOf(label), series: "series-input", timePs: numberOf(time_ps), pct: numberOf(pct) };
}

export function InputPage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report, facts, categories, hosts }) => {
        const isBound = facts.bound === "input" || facts.bound === "moderately_input";
        const isEmpty = report.rows.length === 0;
        const hasLead = !isEmpty || (hasBreakdown(facts) && numberOf(facts.input_ps) > 0);
        const showsHosts = hasBreakdown(facts) && hosts.length > 1;
        return (
          <>
            {hasLead && (
              <>
                <header class="lead">
                  <h2>{lead(facts)}</h2>
                  {isBound && <p class="muted">{ADVICE[textOf(categories[0]?.label)]}</p>}
                </header>
                <div class="cards cards-even">
                  {showsHosts && (
                    <Card title="Wait for input by host" aside={<span class="muted">In its mean step</span>}>
                      <Shares shares={hosts.map(toShare)} />
                    </Card>
                  )}
                  {!isEmpty && (
                    <Card title="Input ops by category" aside={<span class="muted">Self time, on all threads</span>}>
                      <Shares
                        shares={categories.map((row) => toShare({ ...row, label: titleOf(textOf(row.label)) }))}
                      />
                    </Card>
                  )}
                </div>
              </>
            )}
            {isEmpty ? (
              <Empty page={page} title="No input ops" reason={report.whyEmpty} recipe={RECIPES.input} />
            ) : (
              <DataTable page={page} spec={SPEC} table={report} />
            )}
          </>
        );
      }}
    </Loaded>
  );
}
