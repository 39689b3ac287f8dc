CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Every revision that the ship wrote, and the standing revision of each of the ERP's documents.
CREATE TABLE revisions (
    seq INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    id TEXT NOT NULL,
    rank INTEGER,                -- 0: the one shown; above 0: in conflict with it; NULL: replaced
    number INTEGER NOT NULL,
    revision_id TEXT,
    replaces TEXT NOT NULL DEFAULT '[]',
    attachments TEXT NOT NULL DEFAULT '[]',
    urgent INTEGER NOT NULL DEFAULT 0,
    written_at TEXT NOT NULL,
    parcel INTEGER,              -- the packet that holds it, and its place there
    slot INTEGER,
    verdict TEXT,                -- APPLIED or REJECTED from a receipt, or RECEIVED for the ERP's
    message TEXT,
    verdict_position INTEGER,    -- of the receipt, in the log
    body TEXT NOT NULL
);
CREATE INDEX by_document ON revisions (type, id, rank);
CREATE INDEX unclosed ON revisions (parcel, urgent) WHERE rank IS NOT NULL AND verdict IS NULL;
CREATE INDEX rejected ON revisions (seq) WHERE rank = 0 AND verdict = 'REJECTED';
CREATE INDEX in_conflict ON revisions (type, id) WHERE rank > 0;
CREATE INDEX by_parcel ON revisions (parcel, slot) WHERE parcel IS NOT NULL;
CREATE INDEX by_revision ON revisions (revision_id) WHERE parcel IS NOT NULL AND revision_id IS NOT NULL;
CREATE INDEX confirmed ON revisions (type, seq) WHERE verdict = 'APPLIED';

-- Packets and attachments. Among the ERP's packets, the one that the log named later has the higher seq.
CREATE TABLE parcels (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    checksum TEXT NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    database TEXT,               -- NULL for an attachment
    number INTEGER NOT NULL,
    origin TEXT NOT NULL,        -- ship or erp
    turn INTEGER NOT NULL,       -- 0 urgent, 1 routine, 2 attachment
    state TEXT NOT NULL,         -- see parcels.py
    have INTEGER NOT NULL,       -- bytes here, from the start
    held TEXT NOT NULL DEFAULT '[]',  -- ranges ashore
    log TEXT NOT NULL DEFAULT 'log',
    position INTEGER,            -- where the copy of that log names it
    logged_at TEXT,
    trouble TEXT,
    rejection TEXT               -- the ship's receipt, where it refused something of the ERP's
);
CREATE INDEX unsent ON parcels (turn, seq) WHERE position IS NULL AND origin = 'ship';
CREATE INDEX unfinished ON parcels (turn, seq) WHERE state IN ('wanted', 'arrived', 'damaged');
CREATE INDEX prunable ON parcels (logged_at) WHERE state = 'whole' AND database IS NOT NULL;
CREATE INDEX refusing ON parcels (seq) WHERE rejection IS NOT NULL;
CREATE INDEX by_position ON parcels (log, position);

CREATE TABLE chunks (parcel INTEGER NOT NULL, offset INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (parcel, offset));

-- The copies of the vessel's log and the catalogue's.
CREATE TABLE log (
    log TEXT NOT NULL,
    position INTEGER NOT NULL,
    tag TEXT NOT NULL,
    packet TEXT,                 -- for a receipt: the checksum of its packet, and the receipt itself
    receipt TEXT,
    PRIMARY KEY (log, position)
);
CREATE INDEX receipts ON log (packet) WHERE packet IS NOT NULL;
