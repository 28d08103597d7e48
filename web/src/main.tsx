import { render } from "preact";
import "./app.css";

render(<h1>Contrail</h1>, document.body);
