import { useCallback } from "preact/hooks";
import { fetchDetails } from "../../api/trace_viewer";
import { formatTime } from "../../format";
import { useRequest } from "../../shell/hooks";
import { IconButton } from "../../shell/Icon";
import { ErrorBanner } from "../../shell/notices";
import type { Slice } from "../model";

function Facts({ label, facts }: { label: string; facts: readonly { key: string; value: string }[] }) {
  return (
    <table class="facts" aria-label={label}>
      <tbody>
        {facts.map(({ key, value }) => (
          <tr key={key}>
            <th scope="row">{key}</th>
            <td>{value}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface Props {
  run: string;
  slice: Slice;
  onFit: () => void;
  onClose: () => void;
}

export function Details({ run, slice, onFit, onClose }: Props) {
  const load = useCallback((signal: AbortSignal) => fetchDetails(run, slice, signal), [run, slice]);
  const { value: details, error, reload } = useRequest(load);
  const args = details?.args;
  const facts = [
    { key: "Start", value: formatTime(slice.startPs) },
    { key: "Duration", value: formatTime(slice.endPs - slice.startPs) },
    { key: "Track", value: slice.trackName },
    { key: "Process", value: slice.groupName },
    { key: "Host", value: slice.host },
    ...(details?.stepName ? [{ key: "Step", value: details.stepName }] : []),
  ];
  return (
    <section class="details" aria-label="Details">
      <header>
        <h2>{slice.name}</h2>
        <IconButton icon="fit" label="Fit the slice (F)" onClick={onFit} />
        <IconButton icon="close" label="Close (Esc)" onClick={onClose} />
      </header>
      <div class="details-body">
        <Facts label="Slice" facts={facts} />
        <div class="details-arguments">
          {error !== undefined && <ErrorBanner message={error} onRetry={reload} />}
          {args?.length === 0 && <p class="muted">No arguments</p>}
          {args && args.length > 0 && <Facts label="Arguments" facts={args} />}
          {!args && error === undefined && <p class="muted notice-loading">Loading arguments…</p>}
        </div>
      </div>
    </section>
  );
}
