// Beside the editor: examples to run, and the schema as the database itself gives it.
import { textOf, type Table } from "../../api/tables";
import { Icon } from "../../shell/Icon";
import { EXAMPLES } from "./examples";

export const SCHEMA = `SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
  ORDER BY t.name, c.cid`;

interface ReferenceProps {
  /** The answer to SCHEMA. */
  schema: Table;
  onRun: (sql: string) => void;
  onInsert: (text: string) => void;
}

export function Reference({ schema, onRun, onInsert }: ReferenceProps) {
  const tables = [...new Set(schema.rows.map(([table]) => textOf(table)))];
  return (
    <aside class="sql-reference">
      <section aria-label="Examples">
        <h2>Examples</h2>
        {EXAMPLES.map(({ title, sql }) => (
          <button key={title} onClick={() => onRun(sql)}>
            {title}
          </button>
        ))}
      </section>
      <section aria-label="Tables">
        <h2>Tables</h2>
        {tables.map((table) => (
          <details key={table}>
            <summary>
              <Icon name="chevron" />
              {table}
            </summary>
            <button class="link" onClick={() => onRun(`SELECT * FROM ${table} LIMIT 100`)}>
              Show 100 rows
            </button>
            {schema.rows
              .filter(([owner]) => owner === table)
              .map(([, column, type]) => (
                <button key={column} title="Insert into the statement" onClick={() => onInsert(textOf(column))}>
                  <code>{column}</code>
                  <span class="muted">{textOf(type).toLowerCase()}</span>
                </button>
              ))}
          </details>
        ))}
      </section>
    </aside>
  );
}
