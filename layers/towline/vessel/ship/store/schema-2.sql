-- What format 2 adds to format 1.

-- The CRC-32 of number, replaces, attachments and body. NULL only where a damaged file kept the upgrade from the row.
ALTER TABLE revisions ADD COLUMN checksum INTEGER;

-- The revisions that were found to fail it, until they are mended.
CREATE TABLE damaged (seq INTEGER PRIMARY KEY);
