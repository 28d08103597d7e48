import { formatNumber } from "../../format";
import { Icon } from "../../shell/Icon";
import { HEADER_HEIGHT, LANE_PADDING, ROW_HEIGHT, type Lane } from "../lanes";

interface Props {
  lane: Lane;
  collapsed: boolean;
  onToggle: (groupKey: string) => void;
}

export function LaneLabel({ lane: { top, height, group, track }, collapsed, onToggle }: Props) {
  const place = { top: `${top}px`, height: `${height}px` };
  if (!track) {
    return (
      <button
        class="group-label"
        style={place}
        title={`${group.name} on ${group.host}`}
        aria-expanded={!collapsed}
        onClick={() => onToggle(group.key)}
      >
        <Icon name="chevron" />
        <span class="group-name">{group.name}</span> <span class="group-host">{group.host}</span>
      </button>
    );
  }
  // The name of a tall track stays in sight while its top is scrolled away.
  const slack = track.kind === "slices" ? height - ROW_HEIGHT - 2 * LANE_PADDING : 0;
  const inset = LANE_PADDING + Math.min(Math.max(0, HEADER_HEIGHT - top), slack);
  return (
    <div class="track-label" style={{ ...place, paddingTop: `${inset}px` }} title={track.name}>
      <div class="track-name">{track.name}</div>
      {track.kind === "counter" && (
        <div class="track-range">
          {formatNumber(track.low)} to {formatNumber(track.high)}
        </div>
      )}
    </div>
  );
}
