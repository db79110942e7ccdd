package script

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// words have the line breaks, quotes and accents that keep real text off a
// JSON library's fastest path.
var words = strings.Split("the|order|was|shipped|on|Monday|and|should|arrive|within|three|days.|Your|invoice|lists|two|items,|"+
	"a|refund|of|42.50|is|pending|for|customer|account|with|delivery|to|warehouse|please|confirm|that|we|have|"+
	"checked|payment|status|in|our|records|\"express\"|Zürich|total.\n|it|will|be|updated|after|review", "|")

// Tokens returns the pieces of an answer.
func Tokens(count int) []string {
	random := rand.New(rand.NewPCG(1, 1))
	tokens := make([]string, count)
	for i := range tokens {
		tokens[i] = " " + words[random.IntN(len(words))]
	}
	tokens[0], tokens[count-1] = "Well,", " done."
	return tokens
}

// Prose returns about size bytes of text.
func Prose(seed, size int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	var text strings.Builder
	text.WriteString("So")
	for text.Len() < size {
		text.WriteByte(' ')
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()
}

// Object is a JSON object under construction.
type Object = map[string]any

// JSON encodes a value that is known to be encodable.
func JSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// Say returns a message that holds only text.
func Say(role, text string) string {
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, JSON(text))
}

// History returns earlier messages of about 500 bytes each, as JSON: turns that
// use a tool, and then plain ones, after a system message if count is odd.
func History(count int) []string {
	var messages []string
	say := func(role string, size int) { messages = append(messages, Say(role, Prose(len(messages), size))) }
	if count%2 == 1 {
		say("system", 460)
	}
	for count-len(messages) >= 4 {
		at := len(messages)
		id := fmt.Sprintf("call_earlier%017d", at)
		say("user", 250)
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[%s]}`,
				wholeCall(id, Call{Name: ToolName(0), Arguments: fmt.Sprintf(`{"id":"A-%d"}`, at)})),
			fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%s}`,
				id, JSON(JSON(Object{"id": at, "status": "shipped", "notes": Prose(at, 500)}))))
		say("assistant", 860)
	}
	if len(messages) < count {
		say("user", 250)
		say("assistant", 700)
	}
	return messages
}

var (
	nouns = strings.Fields("order invoice customer shipment ticket product refund contract supplier payment coupon account warehouse review subscription quote")
	verbs = strings.Fields("find list audit export")
)

// ToolName is the name of the i-th made-up tool.
func ToolName(i int) string {
	name := verbs[i/len(nouns)%len(verbs)] + "_" + nouns[i%len(nouns)]
	if group := i / (len(nouns) * len(verbs)); group > 0 {
		name += fmt.Sprintf("_region%d", group)
	}
	return name
}

// Tool returns the description and schema of the i-th made-up tool, which take
// about 480 bytes on the wire. No two are alike.
func Tool(i int) (description string, parameters Object) {
	subject := strings.ReplaceAll(ToolName(i), "_", " ")
	return "Use this to " + subject + " records. Returns their status and history.", Object{
		"type": "object",
		"properties": Object{
			"id":     Object{"type": "string", "description": "The id to " + subject + " by."},
			"status": Object{"type": "string", "enum": []string{"open", "closed", "pending"}},
			"limit":  Object{"type": "integer", "minimum": 1, "maximum": 100, "description": "How many to return."},
			"fields": Object{"type": "array", "items": Object{"type": "string"}},
		},
		"required": []string{"id"},
	}
}
