-- What format 2 adds to format 1.

-- The CRC-32 of all that is sent: type, id, revision_id, number, replaces, attachments and body.
-- NULL only where a damaged file kept the upgrade from the row.
ALTER TABLE revisions ADD COLUMN checksum INTEGER;

-- The revisions that were found to fail it, until they are mended.
CREATE TABLE damaged (seq INTEGER PRIMARY KEY);

-- Recovered revisions that the shore once confirmed. They are not packed until it is known that it has lost them.
CREATE TABLE held_back (seq INTEGER PRIMARY KEY);

-- What a revision carries beside its body, as `protocol/packet.py` describes it. The checksum covers these too.
ALTER TABLE revisions ADD COLUMN cancelled TEXT;
ALTER TABLE revisions ADD COLUMN written_order INTEGER;
ALTER TABLE revisions ADD COLUMN ahead INTEGER;
ALTER TABLE revisions ADD COLUMN answers TEXT;

-- The entries that the shore withheld from 0.1.0, until it has sent them.
CREATE TABLE gaps (log TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (log, position)) WITHOUT ROWID;

-- Set where `written_at` is only when a revision came back to the ship, as 0.1.0 sent no time of writing.
ALTER TABLE revisions ADD COLUMN came_back INTEGER;
