package api

import (
	"cmp"
	"net/http"

	"toolchat/internal/problem"
	"toolchat/internal/runs"
)

func (x *exchange) conversationRef(id, user, owner string) (runs.ConversationRef, error) {
	if checkLabel("id", id) != nil {
		return runs.ConversationRef{}, problem.New(problem.NotFound, "There is no such conversation.")
	}
	return runs.ConversationRef{ID: id, User: user, Caller: x.caller, Owner: owner}, cmp.Or(checkLabel("user", user), checkLabel("caller", owner))
}

// GetConversation reads a conversation's transcript.
func (s *Server) GetConversation(w http.ResponseWriter, r *http.Request, id string, params GetConversationParams) {
	x := exchangeOf(w)
	ref, err := x.conversationRef(id, params.User, params.Caller)
	var found *runs.Conversation
	if err == nil {
		found, err = s.Runs.GetConversation(r.Context(), ref)
	}
	if err != nil {
		x.fail(err)
		return
	}
	x.reply(http.StatusOK, &Conversation{
		ID: found.ID, Caller: found.Caller, User: found.User, Title: found.Title,
		CreatedAt: shownTime(found.CreatedAt), UpdatedAt: shownTime(found.UpdatedAt),
		LastRunID: found.LastRunID, Messages: found.Messages, Pending: found.Pending,
	})
}

// DeleteConversation deletes a conversation and its runs.
func (s *Server) DeleteConversation(w http.ResponseWriter, r *http.Request, id string, params DeleteConversationParams) {
	x := exchangeOf(w)
	ref, err := x.conversationRef(id, params.User, params.Caller)
	if err == nil {
		err = s.Runs.DeleteConversation(r.Context(), ref)
	}
	x.replyDeleted(err)
}

// ListConversations lists the conversations that the caller may read.
func (s *Server) ListConversations(w http.ResponseWriter, r *http.Request, params ListConversationsParams) {
	x := exchangeOf(w)
	page, err := x.page(params.Caller, params.User, params.Cursor, params.Limit)
	if err != nil {
		x.fail(err)
		return
	}
	found, next, err := s.Runs.ListConversations(r.Context(), page)
	if err != nil {
		x.fail(err)
		return
	}
	list := ConversationList{Conversations: make([]ConversationSummary, len(found)), NextCursor: encodeCursor(next)}
	for i, c := range found {
		list.Conversations[i] = ConversationSummary{
			ID: c.ID, Caller: c.Caller, User: c.User, Title: c.Title, CreatedAt: shownTime(c.CreatedAt), UpdatedAt: shownTime(c.UpdatedAt),
		}
	}
	x.reply(http.StatusOK, &list)
}
