import { formatCount } from "../../format";
import { Icon } from "../../shell/Icon";
import type { HostState } from "../hosts";
import { HEADER_HEIGHT, type Lane } from "../lanes";

interface Props {
  lane: Lane;
  /** Its place in the order of painting. */
  layer: number;
  /** How far down pinned lanes cover the others. */
  fixedHeight: number;
  namesHosts: boolean;
  onToggle: (key: string) => void;
  onPin: (key: string) => void;
}

function hostNote({ host, loading, error }: HostState): string {
  if (error !== undefined) return "could not be opened";
  if (loading) return "opening…";
  return host && !host.extent ? "no events" : "";
}

export function LaneLabel({ lane, layer, fixedHeight, namesHosts, onToggle, onPin }: Props) {
  const { key, top, height, folded } = lane;
  const place = { top: `${top}px`, height: `${height}px`, zIndex: layer };
  const fold = { "aria-expanded": !folded, onClick: () => onToggle(key) };
  if (lane.kind !== "track") {
    const [name, note] =
      lane.kind === "host"
        ? [lane.state.name, hostNote(lane.state)]
        : [lane.process.name, folded ? formatCount(lane.tracks.length, "track") : namesHosts ? lane.process.host : ""];
    return (
      <button class={`lane-label ${lane.kind}-label`} style={place} title={name} {...fold}>
        <Icon name="chevron" />
        <span class="lane-name">{name}</span> <span class="lane-note">{note}</span>
      </button>
    );
  }

  const { track, process, pinned } = lane;
  const where = namesHosts ? `${process.name} on ${process.host}` : process.name;
  // The name of a tall track stays in sight while its top is scrolled away.
  const inset = Math.min(Math.max(0, (pinned ? 0 : fixedHeight + HEADER_HEIGHT) - top), height - HEADER_HEIGHT);
  return (
    <div
      class="lane-label track-label"
      style={{ ...place, paddingTop: `${inset}px` }}
      title={`${track.name}\n${where}`}
    >
      {track.rowCount > 1 && (
        <button class="track-fold" aria-label={`Rows of ${track.name}`} {...fold}>
          <Icon name="chevron" />
        </button>
      )}
      <span class="lane-name">{track.name}</span>
      <span class="lane-note">{track.unit}</span>
      {pinned && <span class="lane-note track-place">{where}</span>}
      <button
        class="track-pin"
        aria-label={`Pin ${track.name}`}
        title={pinned ? "Unpin" : "Pin to the top"}
        aria-pressed={pinned}
        onClick={() => onPin(key)}
      >
        <Icon name="pin" />
      </button>
    </div>
  );
}
