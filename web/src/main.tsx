import { render } from "preact";
import "./app.css";
import "./capture/capture.css";
import "./pages/pages.css";
import { App } from "./shell/App";
import "./timeline/ui/timeline.css";

render(<App />, document.body);
