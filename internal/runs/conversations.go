package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"toolchat/internal/access"
	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// Conversation is a conversation with its transcript.
type Conversation struct {
	*store.Conversation
	Messages []chat.Message
	Pending  []toolcall.Pending
	// LastRunID names the latest turn that is part of the transcript.
	LastRunID string
}

// ConversationRef is a caller's way to name a conversation.
type ConversationRef struct {
	ID, User string
	Caller   *access.Caller
	// Owner is the key that began it. If empty, it is the caller, or else the only
	// one that the caller oversees and that has such a conversation.
	Owner string
}

// Visible returns the callers whose runs and conversations caller may read, or nil for all.
func Visible(caller *access.Caller) []string {
	if caller.SeesAll() {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(append([]string{caller.Name}, caller.Oversees...))))
}

func (s *Service) findConversation(ctx context.Context, ref ConversationRef) (*database, *store.Conversation, error) {
	db, err := s.existing()
	if err != nil {
		return nil, nil, err
	}
	of := func(owner string) (*store.Conversation, error) {
		if !ref.Caller.Sees(owner) {
			return nil, store.ErrNotFound
		}
		return db.Conversation(ctx, store.Owner{Caller: owner, User: ref.User}, ref.ID)
	}
	found, err := of(cmp.Or(ref.Owner, ref.Caller.Name))
	if ref.Owner != "" || !errors.Is(err, store.ErrNotFound) {
		return db, found, err
	}
	owners := Visible(ref.Caller)
	if owners == nil {
		if owners, err = db.ConversationCallers(ctx); err != nil {
			return nil, nil, err
		}
	}
	for _, owner := range owners {
		switch other, err := of(owner); {
		case errors.Is(err, store.ErrNotFound):
		case err != nil:
			return nil, nil, err
		case found != nil:
			return nil, nil, problem.Invalid("caller", "several keys have a conversation of this id; name one, such as %q", owner)
		default:
			found = other
		}
	}
	if found == nil {
		return nil, nil, store.ErrNotFound
	}
	return db, found, nil
}

// GetConversation returns a conversation as it stands, with a turn that is still running.
func (s *Service) GetConversation(ctx context.Context, ref ConversationRef) (*Conversation, error) {
	db, found, err := s.findConversation(ctx, ref)
	var turns []*store.Run
	if err == nil {
		turns, err = db.Turns(ctx, found)
	}
	if err != nil {
		return nil, explain(err, "conversation")
	}
	conversation := &Conversation{Conversation: found}
	if last := lastKept(turns); last != nil {
		conversation.LastRunID, conversation.Pending = last.ID, last.Pending
		conversation.Messages, err = db.transcript(ctx, found, turns, positionOf(last))
	}
	return conversation, explain(err, "conversation")
}

// DeleteConversation deletes a conversation and its runs, unless one is running.
func (s *Service) DeleteConversation(ctx context.Context, ref ConversationRef) error {
	// A guess at the owner is not enough to delete by.
	named := ref.Owner != ""
	return explain(optimistically(func() error {
		db, found, err := s.findConversation(ctx, ref)
		if err != nil {
			return err
		}
		if err := checkOwner(ref.Caller, found.Caller, "delete a conversation"); err != nil {
			return err
		}
		if !named && found.Caller != ref.Caller.Name {
			return store.ErrNotFound
		}
		turns, err := db.Turns(ctx, found)
		if err := cmp.Or(err, checkIdle(turns)); err != nil {
			return err
		}
		return db.DeleteConversation(ctx, found)
	}), "conversation")
}

// ListConversations returns a page of conversations, and the cursor of the next if there is one.
func (s *Service) ListConversations(ctx context.Context, page store.Page) ([]*store.Conversation, *store.Cursor, error) {
	return list(s, func(db *database) ([]*store.Conversation, *store.Cursor, error) { return db.Conversations(ctx, page) })
}
