/* Ledgers outlive releases. Never change a released script: append one that alters its tables, and
 * that drops and creates the views that change. */
#include "analysis/ledger/schema.h"

#include <glib.h>

const char *const pw_ledger_migrations[] = {
    /* What sums read comes first in a row, and long text last. */
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY, job INTEGER NOT NULL, start_unix REAL NOT NULL,\n"
    "  end_unix REAL NOT NULL, node_seconds REAL NOT NULL DEFAULT 0,\n"
    "  joules REAL NOT NULL DEFAULT 0, estimated_joules REAL NOT NULL DEFAULT 0,\n"
    "  own_joules REAL NOT NULL DEFAULT 0, whole_nodes INTEGER, user TEXT NOT NULL, account TEXT,\n"
    "  program TEXT, partition TEXT, qos TEXT, cluster TEXT, batch_id TEXT, launch_id TEXT,\n"
    "  at_stake_joules REAL, finding TEXT, is_allocation INTEGER, complete INTEGER,\n"
    "  exit_status INTEGER, restart_count INTEGER, ranks INTEGER, recorded_ranks INTEGER,\n"
    "  nodes INTEGER, reported_joules REAL, rank_joules REAL, energy_kind TEXT, work_unit TEXT,\n"
    "  work_amount REAL, name TEXT, recorded_user TEXT, run_id TEXT NOT NULL UNIQUE,\n"
    "  digest TEXT, folder TEXT, command TEXT);\n"
    "CREATE INDEX runs_by_job ON runs (job);\n"
    "CREATE INDEX runs_by_batch_id ON runs (batch_id);\n"

    "CREATE TABLE charges (\n"
    "  run INTEGER REFERENCES runs, node TEXT, meter TEXT, hour_unix INTEGER,\n"
    "  start_unix REAL, end_unix REAL, node_seconds REAL DEFAULT 0, joules REAL DEFAULT 0,\n"
    "  estimated_joules REAL DEFAULT 0, own_joules REAL DEFAULT 0, shape BLOB,\n"
    "  read_joules REAL, rank_joules REAL, estimated_share REAL, cpu_seconds REAL, cpus REAL,\n"
    "  held_cpus INTEGER, whole_node INTEGER, shared INTEGER,\n"
    "  PRIMARY KEY (run, node, meter, start_unix)) WITHOUT ROWID;\n"
    "CREATE INDEX charges_by_hour ON charges (hour_unix, node);\n"

    "CREATE TABLE tags (\n"
    "  run INTEGER REFERENCES runs, key TEXT NOT NULL, value TEXT,\n"
    "  PRIMARY KEY (run, key)) WITHOUT ROWID;\n"

    "CREATE TABLE findings (run INTEGER REFERENCES runs, kind TEXT, title TEXT, joules REAL);\n"
    "CREATE INDEX findings_by_run ON findings (run);\n"

    "CREATE TABLE node_powers (\n"
    "  run INTEGER REFERENCES runs, node TEXT, hardware TEXT, seconds REAL, watts REAL,\n"
    "  peer_watts REAL, PRIMARY KEY (run, node)) WITHOUT ROWID;\n"

    "CREATE TABLE folders (path TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;\n"

    /* In a query with one max(), SQLite takes the bare columns from the row that has it. */
    "CREATE VIEW jobs AS SELECT job, job_id, user, account, partition, qos, cluster, name,\n"
    "  program, (SELECT exit_status FROM runs WHERE runs.job = totals.job\n"
    "            ORDER BY is_allocation DESC, end_unix DESC LIMIT 1) AS exit_status,\n"
    "  runs, (SELECT min(start_unix) FROM runs WHERE runs.job = totals.job) AS start_unix,\n"
    "  (SELECT max(end_unix) FROM runs WHERE runs.job = totals.job) AS end_unix,\n"
    "  node_hours, joules, joules - estimated_joules AS measured_joules, estimated_joules,\n"
    "  own_joules, joules / 3.6e6 AS kwh\n"
    "FROM (SELECT job, coalesce(batch_id, launch_id) AS job_id, user, account, partition, qos,\n"
    "        cluster, name, program, max(joules), count(*) AS runs,\n"
    "        total(node_seconds) / 3600 AS node_hours, total(joules) AS joules,\n"
    "        total(estimated_joules) AS estimated_joules, total(own_joules) AS own_joules\n"
    "      FROM runs GROUP BY job) AS totals;\n"

    "CREATE VIEW hourly AS SELECT hour_unix, date(hour_unix, 'unixepoch') AS day,\n"
    "  strftime('%Y-%m', hour_unix, 'unixepoch') AS month, node, meter, run, job, user, account,\n"
    "  program, partition, qos, c.node_seconds / 3600 AS node_hours, c.joules AS joules,\n"
    "  c.joules - c.estimated_joules AS measured_joules, c.estimated_joules AS estimated_joules,\n"
    "  c.own_joules AS own_joules, c.joules / 3.6e6 AS kwh\n"
    "FROM charges AS c JOIN runs ON runs.id = c.run;\n"

    "CREATE VIEW monthly AS SELECT month, user, account, count(DISTINCT job) AS jobs,\n"
    "  total(node_hours) AS node_hours, total(joules) AS joules,\n"
    "  total(measured_joules) AS measured_joules, total(estimated_joules) AS estimated_joules,\n"
    "  total(own_joules) AS own_joules, total(kwh) AS kwh\n"
    "FROM hourly GROUP BY month, user, account;\n",
};

const int pw_ledger_version = G_N_ELEMENTS(pw_ledger_migrations);
