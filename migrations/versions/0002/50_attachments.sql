-- A link repeats the columns of its message that scopes test, none of which ever changes. So the
-- attachments of a session or an author are found without reading those of the whole workspace.
-- With the message's own names, they would be ambiguous in the joins of the release before.
ALTER TABLE message_attachments
    ADD message_session_id bigint, ADD message_peer_id bigint, ADD message_position integer;
UPDATE message_attachments
SET (message_session_id, message_peer_id, message_position) = (m.session_id, m.peer_id, m.position)
FROM messages m WHERE m.id = message_id;
ALTER TABLE message_attachments
    ALTER message_session_id SET NOT NULL, ALTER message_peer_id SET NOT NULL,
    ALTER message_position SET NOT NULL;
CREATE INDEX ON message_attachments (message_session_id);
CREATE INDEX ON message_attachments (message_peer_id);

-- It serves every writer of links, and so those of the release before too.
CREATE FUNCTION place_link() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT session_id, peer_id, position
    INTO NEW.message_session_id, NEW.message_peer_id, NEW.message_position
    FROM messages WHERE id = NEW.message_id;
    RETURN NEW;
END $$;
CREATE TRIGGER placed BEFORE INSERT ON message_attachments
FOR EACH ROW EXECUTE FUNCTION place_link();
