package provider

import (
	"net/url"
	"slices"
	"strings"

	"toolchat/internal/setting"
)

// quirks is a set of departures from plain chat completions.
type quirks uint32

const (
	// Provider state that is left out of the history.
	dropReasoningContent quirks = 1 << iota
	dropReasoning
	dropReasoningDetails
	dropThinkingBlocks
	dropExtraContent
	dropReasoningItems

	padReasoning      // Every assistant message has reasoning_content.
	padReasoningSpace // It is not empty, either.
	signCalls         // A first call without a thought signature gets Gemini's placeholder.
	shortIDs          // Call ids have at most 40 letters, digits, "_" and "-".
	nineCharacterIDs  // Call ids have exactly nine letters and digits.
	emptyContent      // A message of calls alone has the content "".
	absentContent     // A message of calls alone has no content.
	textContent       // Content that is only text, and any assistant's, is a string.
	dropRefusal       // A refusal is in the content alone.
	bridgeToUser      // An assistant message stands between a result and a user message.
	noDeveloperRole   // Developer messages are system messages.
	oneSystemMessage  // The first message is the only system message.

	completionTokens    // The limit is max_completion_tokens.
	randomSeed          // The seed is random_seed.
	noStreamOptions     // A stream's usage is not asked for.
	noInclude           // Encrypted reasoning is not asked for.
	noEffortWithTools   // Tools need reasoning_effort "none".
	noEffortWithSampler // So do temperature and top_p.
	plainSchemas        // Schemas have only the keywords that Gemini knows.
	flatSchemaRoot      // A schema has no alternatives at its top.
	shortDescriptions   // A tool's description has at most 1,024 characters.
	forceByNarrowing    // One tool is forced by offering it alone, with "required".
	cannotForce         // No call can be forced.
	forbidByHiding      // Calls are forbidden by offering no tools.
	toolsWithHistory    // A history that has calls needs tools.
)

const (
	dropReasonings = dropReasoningContent | dropReasoning | dropReasoningDetails | dropThinkingBlocks
	dropState      = dropReasonings | dropExtraContent
)

func (q quirks) has(some quirks) bool { return q&some != 0 }

// profile is what is known of a provider before it has refused anything.
type profile struct {
	name string
	// places are the domains, and after a colon the ports, that select the profile.
	places []string
	quirks quirks
}

const (
	openAIProfile = "openai"
	localProfile  = "llamacpp"
	ollamaQuirks  = forbidByHiding | forceByNarrowing | noDeveloperRole
)

var profiles = []profile{
	{"generic", nil, 0},
	{openAIProfile, []string{"api.openai.com"}, dropState | shortIDs | completionTokens | flatSchemaRoot},
	{"azure", []string{"openai.azure.com", "services.ai.azure.com", "cognitiveservices.azure.com"},
		dropState | shortIDs | completionTokens | flatSchemaRoot | shortDescriptions},
	{"anthropic", []string{"api.anthropic.com"}, dropState | flatSchemaRoot},
	{"gemini", []string{"generativelanguage.googleapis.com", "aiplatform.googleapis.com"},
		dropReasonings | signCalls | noDeveloperRole | plainSchemas},
	{"openrouter", []string{"openrouter.ai"}, 0},
	{"deepseek", []string{"api.deepseek.com"}, dropState&^dropReasoningContent | padReasoning | noDeveloperRole},
	{"kimi", []string{"api.moonshot.ai", "api.moonshot.cn", "api.kimi.com"},
		dropState&^dropReasoningContent | padReasoning | padReasoningSpace | noDeveloperRole},
	{"mistral", []string{"mistral.ai"}, dropState | nineCharacterIDs | bridgeToUser | noDeveloperRole | randomSeed | noStreamOptions},
	{"groq", []string{"api.groq.com"}, dropState &^ dropReasoning},
	{"cerebras", []string{"api.cerebras.ai"}, dropState &^ dropReasoning},
	{"ollama", []string{"ollama.com", ":11434"}, ollamaQuirks},
	{"vllm", nil, 0},
	{localProfile, []string{":9931"}, forceByNarrowing | noDeveloperRole | oneSystemMessage},
}

// chooseProfile returns the named profile, or for "" the one that suits base.
func chooseProfile(name string, base *url.URL) (profile, error) {
	var names []string
	for _, candidate := range profiles {
		if candidate.name == name || name == "" && slices.ContainsFunc(candidate.places, func(place string) bool { return isAt(base, place) }) {
			return candidate, nil
		}
		names = append(names, candidate.name)
	}
	if name != "" {
		return profile{}, setting.Errorf("profile", "%q is not a profile; choose from: %s", name, listOf(names))
	}
	return profiles[0], nil
}

func isAt(base *url.URL, place string) bool {
	return place == ":"+base.Port() || strings.HasSuffix("."+strings.ToLower(base.Hostname()), "."+place)
}

func isOpenAI(base *url.URL) bool { return isAt(base, "api.openai.com") }
