// What an area holds: the summaries of several requests as one, and the layout of its flame graph.
import type { AreaSummary, FlameNode, NameTotals } from "../api/selection";

function mergeNames(parts: readonly AreaSummary[]): NameTotals[] {
  const byName = new Map<string, NameTotals>();
  for (const row of parts.flatMap(({ names }) => names)) {
    const { occurrences = 0, totalPs = 0n, selfPs = 0n } = byName.get(row.name) ?? {};
    byName.set(row.name, {
      name: row.name,
      occurrences: occurrences + row.occurrences,
      totalPs: totalPs + row.totalPs,
      selfPs: selfPs + row.selfPs,
    });
  }
  return [...byName.values()];
}

function mergeFlames(parts: readonly AreaSummary[]): FlameNode[] {
  const merged: FlameNode[] = [];
  const byPath = new Map<string, number>();
  for (const { flame } of parts) {
    const places: number[] = [];
    for (const node of flame) {
      const parent = places[node.parent] ?? -1;
      const path = `${parent} ${node.name}`;
      const place = byPath.get(path) ?? merged.length;
      const { occurrences = 0, totalPs = 0n } = merged[place] ?? {};
      merged[place] = {
        parent,
        name: node.name,
        occurrences: occurrences + node.occurrences,
        totalPs: totalPs + node.totalPs,
      };
      byPath.set(path, place);
      places.push(place);
    }
  }
  return merged;
}

export function mergeAreas(parts: readonly AreaSummary[]): AreaSummary {
  return {
    eventCount: parts.reduce((count, part) => count + part.eventCount, 0),
    isCut: parts.some((part) => part.isCut),
    names: mergeNames(parts),
    flame: mergeFlames(parts),
  };
}

/** `left` and `width` are shares of the graph's width. */
export interface FlameCell {
  /** -1 for the cell that stands for everything. */
  readonly place: number;
  readonly depth: number;
  readonly left: number;
  readonly width: number;
}

/** The node at `focus` and its ancestors take the whole width. Children are under their parent, the longest first. */
export function layoutFlame(nodes: readonly FlameNode[], focus: number, leastWidth: number): FlameCell[] {
  const children = Array.from({ length: nodes.length + 1 }, (): number[] => []);
  nodes.forEach(({ parent }, place) => children[parent + 1]!.push(place));
  const time = (place: number) => Number(nodes[place]!.totalPs);
  const whole = focus < 0 ? children[0]!.reduce((sum, place) => sum + time(place), 0) : time(focus);

  const path = [focus];
  for (let place = focus; place >= 0;) path.unshift((place = nodes[place]!.parent));
  const cells: FlameCell[] = path.map((place, depth) => ({ place, depth, left: 0, width: 1 }));
  for (let next = cells.length - 1; next < cells.length; next++) {
    const parent = cells[next]!;
    let { left } = parent;
    for (const place of children[parent.place + 1]!.sort((a, b) => time(b) - time(a))) {
      const width = time(place) / whole;
      if (width >= leastWidth) cells.push({ place, depth: parent.depth + 1, left, width });
      left += width;
    }
  }
  return cells;
}
