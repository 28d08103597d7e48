// The span of time on show, which lives in the URL.
import { useMemo } from "preact/hooks";
import { useLatest } from "../../shell/hooks";
import type { PageProps } from "../../shell/page";
import type { Fields } from "../../shell/route";
import type { Span } from "../../time";
import { parseSpan, windowFields } from "../url";
import { confine, frame, sameSpan } from "../viewport";

const TRACE_MARGIN = 0.005;

export interface ViewControl {
  readonly view: Span;
  readonly bounds: Span;
  /** A small move, which history does not record. */
  readonly move: (change: (view: Span) => Span) => void;
  /** A move that Back undoes, along with `more`. */
  readonly jump: (target: Span, more?: Fields) => void;
}

export function useView(extent: Span, { fields, setFields }: PageProps): ViewControl {
  const bounds = useMemo(() => frame(extent, TRACE_MARGIN), [extent]);
  const view = useMemo(
    () => confine(parseSpan(fields.start_ms, fields.end_ms) ?? bounds, bounds),
    [bounds, fields.start_ms, fields.end_ms],
  );
  // Two moves in one frame, as when two keys are held, must add up.
  const pending: { current: Span } = useLatest(view);
  const go = (target: Span) => {
    pending.current = confine(target, bounds);
    return windowFields(sameSpan(pending.current, bounds) ? undefined : pending.current);
  };
  return {
    view,
    bounds,
    move: (change) => setFields(go(change(pending.current))),
    jump: (target, more) => setFields({ ...go(target), ...more }, true),
  };
}
