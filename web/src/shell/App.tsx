// The frame around every page: it turns the URL and the list of runs into a run and its hosts.
import { useEffect } from "preact/hooks";
import { fetchRuns, type Run } from "../api/runs";
import { TimelinePage } from "../timeline/ui/TimelinePage";
import { useRequest, useRoute } from "./hooks";
import { Icon, IconButton } from "./Icon";
import { Loading, Problem } from "./notices";
import { HostPicker, RunPicker } from "./pickers";
import { useTheme } from "./theme";

const DEFAULT_HOST_COUNT = 4;

export function App() {
  const [route, { push, replace }] = useRoute();
  const [theme, toggleTheme] = useTheme();
  const { value: runs, error, reload } = useRequest(fetchRuns);
  const newest = runs?.find(({ hosts }) => hosts.length > 0) ?? runs?.[0];
  const run = route.run === undefined ? newest : runs?.find(({ name }) => name === route.run);
  const hosts = route.hosts.length > 0 ? route.hosts : (run?.hosts.slice(0, DEFAULT_HOST_COUNT) ?? []);

  useEffect(() => {
    document.title = run ? `${run.name} · Contrail` : "Contrail";
  }, [run]);

  function content(runs: readonly Run[]) {
    if (runs.length === 0) {
      const message =
        "The folder holds no profile yet. Capture one into it, for example with jax.profiler.trace(logdir).";
      return <Problem title="No runs" message={message} action="Look again" onAction={reload} />;
    }
    if (!run) {
      const message = `There is no run named ${route.run}.`;
      return (
        <Problem
          title="Run not found"
          message={message}
          action="Open the newest run"
          onAction={() => push({ hosts: [] })}
        />
      );
    }
    if (run.hosts.length === 0)
      return <Problem title="This run has no trace" message={run.note} action="Look again" onAction={reload} />;
    return (
      <TimelinePage
        key={JSON.stringify([run.name, hosts])}
        run={run.name}
        hosts={hosts}
        theme={theme}
        window={route.window}
        onWindow={(window) => replace({ run: run.name, hosts, window })}
      />
    );
  }

  return (
    <>
      <header class="toolbar">
        <h1>
          <Icon name="logo" />
          Contrail
        </h1>
        {runs && runs.length > 0 && (
          <RunPicker runs={runs} chosen={run} onChoose={(name) => push({ run: name, hosts: [] })} />
        )}
        {run && run.hosts.length > 0 && (
          <HostPicker
            hosts={run.hosts}
            chosen={hosts}
            onChoose={(chosen) => push({ ...route, run: run.name, hosts: chosen })}
          />
        )}
        <div class="actions">
          <IconButton icon="refresh" label="Look for new runs" onClick={reload} />
          <IconButton
            icon={theme === "dark" ? "sun" : "moon"}
            label={theme === "dark" ? "Light theme" : "Dark theme"}
            onClick={toggleTheme}
          />
        </div>
      </header>
      <main>
        {runs && content(runs)}
        {error !== undefined && <Problem title="The runs could not be listed" message={error} onAction={reload} />}
        {!runs && error === undefined && <Loading title="Looking for runs" />}
      </main>
    </>
  );
}
