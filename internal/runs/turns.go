package runs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/runs/store"
	"toolchat/internal/toolcall"
)

// nextTurn makes record the next turn of its conversation, if that takes its
// messages now, and returns the transcript before them.
func (db *database) nextTurn(ctx context.Context, record *store.NewRun) (earlier []chat.Message, _ error) {
	owner, id := ownerOf(record.Request), record.Request.Conversation
	conversation, turns, err := db.idleConversation(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	last := lastKept(turns)
	if err := checkMessages(record.Input, last); err != nil {
		return nil, err
	}
	record.Conversation, record.After = conversation, positionOf(last)
	if len(turns) > 0 {
		record.Turn = turns[len(turns)-1].Turn + 1
	}
	if last == nil || conversation.Title == "" {
		conversation.Title = titleOf(record.Input)
	}
	if earlier, err = db.transcript(ctx, conversation, turns, record.After); errors.Is(err, store.ErrNotFound) {
		err = store.ErrConflict // It was deleted meanwhile.
	}
	return earlier, err
}

// idleConversation returns a conversation, stored or new, in which no turn is running.
func (db *database) idleConversation(ctx context.Context, owner store.Owner, id string) (*store.Conversation, []*store.Run, error) {
	conversation, err := db.Conversation(ctx, owner, id)
	if errors.Is(err, store.ErrNotFound) {
		return &store.Conversation{Owner: owner, ID: id}, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	turns, err := db.Turns(ctx, conversation)
	if err != nil {
		return nil, nil, err
	}
	return conversation, turns, checkIdle(turns)
}

func checkIdle(turns []*store.Run) error {
	for _, turn := range turns {
		if turn.Status == toolcall.Running {
			busy := problem.New(problem.ConversationBusy, "The conversation has a run in progress. Wait for it, or cancel it.")
			busy.RunID = turn.ID
			return busy
		}
	}
	return nil
}

// checkMessages checks a turn's messages against the turn before, which may be nil.
func checkMessages(messages []chat.Message, last *store.Run) error {
	if last == nil || len(last.Pending) == 0 {
		// What came before is whole, so they must be legal by themselves.
		if fault := chat.Validate(messages); fault != nil {
			return problem.Invalid("messages"+fault.Field, "%s", fault.Reason)
		}
		return nil
	}
	refuse := func(format string, args ...any) error {
		refusal := problem.New(problem.ConversationPending, format, args...)
		refusal.RunID = last.ID
		return refusal
	}
	var wanted, given []string
	for _, pending := range last.Pending {
		if pending.Kind == toolcall.PendingApproval {
			return refuse("The conversation waits for approval. Decide at POST /v1/runs/%s/approvals, or cancel the run.", last.ID)
		}
		wanted = append(wanted, pending.ToolCallID)
	}
	for _, message := range messages {
		given = append(given, message.ToolCallID)
	}
	slices.Sort(wanted)
	if slices.Sort(given); !slices.Equal(wanted, given) {
		return refuse("The conversation waits for the results of its calls. Send one tool message for each of %q and nothing else, or cancel the run.", wanted)
	}
	return nil
}

// checkLatest returns the conversation of a run that is to go on, or nil if it has
// none. Only the latest turn may, and a dropped one only from where it began.
func (db *database) checkLatest(ctx context.Context, row *store.Run, after store.Position) (*store.Conversation, error) {
	if row.Conversation == "" {
		return nil, nil
	}
	conversation, turns, err := db.idleConversation(ctx, row.Owner, row.Conversation)
	// Whatever is wrong, a change to the run itself explains it best.
	if at := slices.IndexFunc(turns, func(turn *store.Run) bool { return turn.ID == row.ID }); at >= 0 && turns[at].Epoch != row.Epoch {
		return nil, store.ErrConflict
	}
	if err != nil {
		return nil, err
	}
	if latest := positionOf(lastKept(turns)); latest.RunID != row.ID && (!row.Dropped || latest != after) {
		moved := problem.New(problem.RunConflict, "The conversation has moved on since this run. Send its messages as a new request.")
		moved.RunID = row.ID
		return nil, moved
	}
	return conversation, nil
}

// messagesUpTo returns the transcript of row's conversation at a position.
func (db *database) messagesUpTo(ctx context.Context, row *store.Run, end store.Position) ([]chat.Message, error) {
	if end.RunID == "" {
		return nil, nil
	}
	conversation := &store.Conversation{Owner: row.Owner, ID: row.Conversation}
	turns, err := db.Turns(ctx, conversation)
	if err != nil {
		return nil, err
	}
	return db.transcript(ctx, conversation, turns, end)
}

// transcript joins the messages of the turns that are kept, up to end.
func (db *database) transcript(ctx context.Context, conversation *store.Conversation, turns []*store.Run, end store.Position) ([]chat.Message, error) {
	last := slices.IndexFunc(turns, func(turn *store.Run) bool { return turn.ID == end.RunID })
	if last < 0 {
		return nil, nil
	}
	kept := slices.DeleteFunc(slices.Clone(turns[:last]), func(turn *store.Run) bool { return turn.Dropped })
	cut := *turns[last]
	cut.Entries = end.Entries
	journals, err := db.Journals(ctx, conversation, append(kept, &cut))
	var messages []chat.Message
	for _, journal := range journals {
		messages = append(messages, toolcall.Restore("", "", journal.CreatedAt, journal.Input, journal.Entries).Messages...)
	}
	return messages, err
}

func lastKept(turns []*store.Run) *store.Run {
	for _, turn := range slices.Backward(turns) {
		if !turn.Dropped {
			return turn
		}
	}
	return nil
}

func positionOf(turn *store.Run) store.Position {
	if turn == nil {
		return store.Position{}
	}
	return store.Position{RunID: turn.ID, Entries: turn.Entries}
}

// titleOf returns the start of the first user message, on one line.
func titleOf(messages []chat.Message) string {
	for _, message := range messages {
		if message.Role == chat.RoleUser {
			return strings.Join(strings.Fields(chat.Excerpt(strings.TrimSpace(message.Text()))), " ")
		}
	}
	return ""
}
