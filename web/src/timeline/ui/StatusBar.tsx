import { formatDuration } from "../../format";
import { IconButton } from "../../shell/Icon";
import { contains, type Span } from "../../time";
import { zoom } from "../viewport";

interface Props {
  view: Span;
  extent: Span;
  loading: boolean;
  onMove: (change: (view: Span) => Span) => void;
  onFitAll: () => void;
}

export function StatusBar({ view, extent, loading, onMove, onFitAll }: Props) {
  const length = (span: Span) => formatDuration(span.endPs - span.startPs);
  return (
    <footer class="status">
      <ul class="hints">
        <li>
          <kbd>W</kbd> <kbd>S</kbd> or wheel to zoom
        </li>
        <li>
          <kbd>A</kbd> <kbd>D</kbd> or drag to pan
        </li>
        <li>
          <kbd>Shift</kbd> + wheel to scroll
        </li>
        <li>
          <kbd>F</kbd> to fit
        </li>
      </ul>
      {loading && <span class="notice-loading">Loading…</span>}
      <span class="status-span">
        {contains(view, extent) ? `All ${length(extent)}` : `${length(view)} of ${length(extent)}`}
      </span>
      <div class="actions">
        <IconButton icon="minus" label="Zoom out" onClick={() => onMove((now) => zoom(now, 2, 0.5))} />
        <IconButton icon="plus" label="Zoom in" onClick={() => onMove((now) => zoom(now, 0.5, 0.5))} />
        <IconButton icon="fit" label="Fit the whole trace" onClick={onFitAll} />
      </div>
    </footer>
  );
}
