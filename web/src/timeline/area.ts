// What an area holds: the summaries of several requests as one.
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
