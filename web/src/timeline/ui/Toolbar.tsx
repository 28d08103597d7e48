import { formatCount, formatNumber } from "../../format";
import { IconButton } from "../../shell/Icon";
import { zoom } from "../viewport";
import type { Lanes } from "./useLanes";
import type { ElementRef } from "./useScreen";
import type { Search } from "./useSearch";
import type { ViewControl } from "./useView";

/** What a drag does. With Shift it does the other. */
export type Tool = "pan" | "select";

interface Props {
  lanes: Lanes;
  control: ViewControl;
  search: Search;
  searchText: string;
  searchBox: ElementRef<HTMLInputElement>;
  tool: Tool;
  loading: boolean;
  onSearch: (text: string) => void;
  onTool: (tool: Tool) => void;
  onHelp: () => void;
}

function describe({ count, index }: Search): string {
  if (count === undefined) return "";
  if (count === 0) return "No matches";
  return index === undefined ? formatCount(count, "slice") : `${formatNumber(index + 1)} of ${formatNumber(count)}`;
}

/** Gives the keys back to the timeline, and keeps the text. */
function leaveOnEscape(event: KeyboardEvent): void {
  if (event.key !== "Escape") return;
  event.preventDefault();
  (event.currentTarget as HTMLElement).blur();
}

export function Toolbar({ lanes, control, search, searchText, searchBox, tool, loading, ...on }: Props) {
  return (
    <div class="timeline-row timeline-tools">
      <div class="corner">
        <input
          type="search"
          aria-label="Filter tracks"
          placeholder="Filter tracks"
          value={lanes.filter}
          onInput={(event) => lanes.setFilter(event.currentTarget.value)}
          onKeyDown={leaveOnEscape}
        />
      </div>
      <div class="timeline-search" role="search">
        <input
          ref={searchBox}
          type="search"
          aria-label="Search slices"
          placeholder="Search slices ( / )"
          value={searchText}
          onInput={(event) => on.onSearch(event.currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" ? search.step(event.shiftKey ? "previous" : "next") : leaveOnEscape(event)
          }
        />
        {searchText && (
          <>
            <IconButton icon="up" label="Previous match (Shift+Enter)" onClick={() => search.step("previous")} />
            <IconButton icon="chevron" label="Next match (Enter)" onClick={() => search.step("next")} />
          </>
        )}
        <output>{describe(search)}</output>
      </div>
      {loading && <span class="muted notice-loading">Loading…</span>}
      <div class="drag-tools" role="group" aria-label="What a drag does">
        <span class="muted">Drag to</span>
        {(["pan", "select"] as const).map((name) => (
          <button
            key={name}
            aria-pressed={tool === name}
            title={tool === name ? undefined : "Or hold Shift while you drag"}
            onClick={() => on.onTool(name)}
          >
            {name === "pan" ? "Pan" : "Select an area"}
            {tool !== name && <kbd aria-hidden="true">Shift</kbd>}
          </button>
        ))}
      </div>
      <div class="actions">
        <IconButton icon="minus" label="Zoom out" onClick={() => control.move((now) => zoom(now, 2, 0.5))} />
        <IconButton icon="plus" label="Zoom in" onClick={() => control.move((now) => zoom(now, 0.5, 0.5))} />
        <IconButton icon="fit" label="Fit the whole trace" onClick={() => control.jump(control.bounds)} />
      </div>
      <button class="keys-button" onClick={on.onHelp}>
        Keys <kbd aria-hidden="true">?</kbd>
      </button>
    </div>
  );
}
