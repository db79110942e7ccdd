-- Format 1, for SQLite and PostgreSQL alike. A released migration never changes.
-- created_at and updated_at are microseconds on a replica's clock and only order lists.
-- All other times are milliseconds on the database's clock.

-- +goose Up
CREATE TABLE conversations (
    caller     TEXT   NOT NULL,
    end_user   TEXT   NOT NULL,
    id         TEXT   NOT NULL,
    title      TEXT   NOT NULL,
    -- Changes whenever one of its runs starts, so that two cannot start on the same history.
    version    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (caller, end_user, id)
);
CREATE INDEX conversations_by_caller ON conversations (caller, updated_at);
CREATE INDEX conversations_by_user ON conversations (caller, end_user, updated_at);

-- What lists and leases need to know of a run. The run itself is its journal.
CREATE TABLE runs (
    id              TEXT    NOT NULL PRIMARY KEY,
    caller          TEXT    NOT NULL,
    end_user        TEXT    NOT NULL,
    conversation    TEXT,
    turn            BIGINT  NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT    NOT NULL,
    model           TEXT    NOT NULL,
    created_at      BIGINT  NOT NULL,
    status          TEXT    NOT NULL DEFAULT 'running',
    stop_reason     TEXT    NOT NULL DEFAULT '',
    pending         BYTEA,
    entries         BIGINT  NOT NULL DEFAULT 0,
    -- A failed turn that its conversation leaves out.
    dropped         BOOLEAN NOT NULL DEFAULT FALSE,
    epoch           BIGINT  NOT NULL DEFAULT 1,
    -- Takeovers since the last entry.
    recoveries      BIGINT  NOT NULL DEFAULT 0,
    queued_at       BIGINT  NOT NULL DEFAULT 0,
    -- Exactly one of these is set: the run is running, awaits approval, or is at rest.
    lease_until     BIGINT,
    paused_at       BIGINT,
    ended_at        BIGINT
);
CREATE UNIQUE INDEX runs_by_key ON runs (caller, end_user, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_caller ON runs (caller, created_at);
CREATE INDEX runs_by_status ON runs (caller, status, created_at);
CREATE INDEX runs_by_user ON runs (caller, end_user, created_at);
CREATE INDEX runs_by_conversation ON runs (caller, conversation, end_user, turn) WHERE conversation IS NOT NULL;
CREATE INDEX runs_leased ON runs (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX runs_paused ON runs (paused_at) WHERE paused_at IS NOT NULL;
CREATE INDEX runs_ended ON runs (ended_at) WHERE ended_at IS NOT NULL AND conversation IS NULL;

-- JSON: the request and its messages at position 0, then the loop's entries.
CREATE TABLE journal (
    run_id   TEXT   NOT NULL REFERENCES runs ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body     BYTEA  NOT NULL,
    PRIMARY KEY (run_id, position)
);

CREATE TABLE run_tools (
    run_id         TEXT   NOT NULL REFERENCES runs ON DELETE CASCADE,
    tool           TEXT   NOT NULL,
    run_caller     TEXT   NOT NULL,
    run_created_at BIGINT NOT NULL,
    PRIMARY KEY (run_id, tool)
);
CREATE INDEX run_tools_by_tool ON run_tools (run_caller, tool, run_created_at);
