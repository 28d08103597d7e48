import type { Page } from "../shell/pages";
import { InputPage } from "./InputPage";
import { MemoryPage } from "./memory/MemoryPage";
import { OpProfilePage } from "./op_profile/OpProfilePage";
import { OverviewPage } from "./overview/OverviewPage";
import { HloPage, KernelsPage, OpsPage } from "./reports";
import { RooflinePage } from "./roofline/RooflinePage";
import { SqlPage } from "./sql/SqlPage";

export const PAGES: readonly Page[] = [
  { id: "overview", title: "Overview", component: OverviewPage },
  { id: "ops", title: "Ops", component: OpsPage },
  { id: "kernels", title: "Kernels", component: KernelsPage },
  { id: "hlo", title: "HLO ops", component: HloPage },
  { id: "op_profile", title: "Op profile", component: OpProfilePage },
  { id: "input", title: "Input pipeline", component: InputPage },
  { id: "roofline", title: "Roofline", component: RooflinePage },
  { id: "memory", title: "Memory", component: MemoryPage },
  { id: "sql", title: "SQL", component: SqlPage },
];
