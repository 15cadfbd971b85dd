"""What a job's final failure changed, and a retry must change back.

Each statement reads the failed job from `job`, and does nothing for a job of another kind.
"""

from satchel.attachments import reading, state
from satchel.attachments.state import READING
from satchel.repair.indexed import LACKS_VECTOR
from satchel.scopes import backfill

ITS_ATTACHMENT = """
    a.public_id = job.payload ->> 'id' AND a.workspace_id = job.workspace_id AND NOT a.deleted
"""

# The steps of reading each save the whole record, so only one of them may be under way.
REQUIRE_READABLE = f"""
    SELECT CASE
        WHEN a.status = 'rejected' THEN refuse(409, 'not_retryable',
            'The file was not kept. Upload it again.')
        WHEN EXISTS (
            SELECT FROM jobs o WHERE o.workspace_id = job.workspace_id AND o.due_at IS NOT NULL
              AND o.kind IN {READING} AND o.payload ->> 'id' = a.public_id)
        THEN refuse(409, 'attachment_busy',
            'Another job is reading this attachment. Retry when that one has ended.')
        END
    FROM job, attachments a WHERE job.kind IN {READING} AND {ITS_ATTACHMENT}
"""
LOCK_ATTACHMENT = f"""
    SELECT FROM job, attachments a WHERE job.kind IN {READING} AND {ITS_ATTACHMENT}
    FOR NO KEY UPDATE OF a
"""
EXTRACT_AGAIN = f"""
    UPDATE attachments a SET status = 'processing', error = NULL
    FROM job WHERE job.kind = '{state.EXTRACT}' AND {ITS_ATTACHMENT} AND a.status = 'failed'
"""
SCAN_AGAIN = f"""
    UPDATE attachments a
    SET status = 'processing',
        error = nullif(trim(split_part(a.error, '{reading.SCAN_FAILED}', 1)), ''),
        unscanned = ARRAY(SELECT jsonb_array_elements(job.payload -> 'unscanned')::integer)
    FROM job WHERE job.kind = '{state.OCR}' AND {ITS_ATTACHMENT}
"""
BACKFILL_AGAIN = f"""
    UPDATE backfills b SET state = 'pending', updated_at = now() FROM job
    WHERE job.kind = '{backfill.KIND}'
      AND (b.session_id, b.scope_id) = (job.session_id, job.peer_id)
"""
# Passages that the embedder refused wait no longer. With a join, the planner may go through them
# before it looks at the job.
EMBED_AGAIN = f"""
    INSERT INTO unembedded (passage_id, workspace_id)
    SELECT p.id, p.workspace_id FROM passages p
    WHERE EXISTS (SELECT FROM job WHERE kind = 'embed')
      AND p.workspace_id = (SELECT workspace_id FROM job) AND {LACKS_VECTOR}
    FOR KEY SHARE ON CONFLICT DO NOTHING
"""
# Its failure has had its parts deleted.
REQUIRE_NO_ARCHIVE = """
    SELECT refuse(409, 'not_retryable', 'Start the export or the import again.')
    FROM job WHERE kind = 'archive'
"""

UNDO = (
    REQUIRE_NO_ARCHIVE,
    LOCK_ATTACHMENT,
    REQUIRE_READABLE,
    EXTRACT_AGAIN,
    SCAN_AGAIN,
    BACKFILL_AGAIN,
    EMBED_AGAIN,
)
