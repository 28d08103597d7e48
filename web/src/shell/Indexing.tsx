// What a page shows while its first answer is on the way: a bar if the run is being indexed, else a spinner.
import { useEffect, useState } from "preact/hooks";
import { fetchProgress, type Progress } from "../api/runs";
import { formatBytes } from "../format";
import { Loading } from "./notices";
import type { Scope } from "./page";

const POLL_MS = 200;

function useProgress(scope: Scope): Progress | undefined {
  const [progress, setProgress] = useState<Progress>();
  useEffect(() => {
    const abort = new AbortController();
    let timer = setTimeout(function poll() {
      fetchProgress(scope, abort.signal).then(
        (next) => {
          setProgress((last) => (next.isIndexing || last ? next : undefined));
          timer = setTimeout(poll, POLL_MS);
        },
        () => undefined, // The page's own request fails too, and says why.
      );
    }, POLL_MS);
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [scope]);
  return progress;
}

export function Indexing({ scope }: { scope: Scope }) {
  const progress = useProgress(scope);
  if (!progress) return <Loading title="Loading" />;
  const { doneBytes, totalBytes } = progress;
  return (
    <div class="notice" role="status">
      <h2>Indexing the run</h2>
      <progress aria-label="Indexing" value={doneBytes} max={totalBytes} />
      <p>
        {doneBytes < totalBytes
          ? `${formatBytes(doneBytes)} of ${formatBytes(totalBytes)} read`
          : "Finding steps and adding up"}
        . This happens once.
      </p>
    </div>
  );
}
