-- Campaign $1 may give $2 without approval, and could give $3. The key $4 becomes its author, unless the change was
-- slight ($5). $6 is whether its whole budget has now been counted against that key.
UPDATE perks.campaigns
SET unapproved_most = $2, could_give = $3, approved_by = NULL, revision = revision + 1,
    requested_by = CASE WHEN $5 THEN coalesce(requested_by, created_by) ELSE $4 END,
    charged_to = CASE WHEN $5 THEN charged_to WHEN $6 THEN $4 END
WHERE id = $1
