-- The part of format 2 that reads rows. A damaged file may go without it.

CREATE INDEX with_attachments ON revisions (seq) WHERE rank IS NOT NULL AND attachments != '[]';

INSERT INTO gaps SELECT log, position FROM log WHERE receipt IS NULL
    AND NOT EXISTS (SELECT 1 FROM parcels WHERE parcels.log = log.log AND parcels.position = log.position);

REPLACE INTO settings VALUES ('attachmentsChanged', 1);
