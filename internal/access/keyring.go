// Package access knows who is calling and what they may do.
package access

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"toolchat/internal/setting"
)

// KeyConfig is one entry of keys.
type KeyConfig struct {
	// Key is the secret itself, best taken from the environment.
	Key string `json:"key"`
	// Hash is the secret's SHA-256 in hexadecimal, in place of Key.
	Hash string `json:"key_sha256"`
	// Tools lists the names or globs that the key may use. Without it, the key
	// has the tools of its models.
	Tools []string `json:"tools"`
	// Models lists the models that the key may use. Without it, all.
	Models []string `json:"models"`
	// Oversees lists the keys whose runs this key may read and approve.
	Oversees []string `json:"oversees"`
	// RequestsPerMinute limits the key's requests to each replica. 0 is no limit.
	RequestsPerMinute int `json:"requests_per_minute"`
	// ConcurrentRuns limits the key's runs in flight on each replica. 0 is no limit.
	ConcurrentRuns int `json:"concurrent_runs"`
}

// DefaultCaller is the caller with TOOLCHAT_API_KEY, and everyone where there
// are no keys. They share the name so that adding that key hides no stored run.
const DefaultCaller = "default"

// Settings are all that a Keyring is made from.
type Settings struct {
	// MasterKey has all rights. It may be empty.
	MasterKey string
	Keys      map[string]KeyConfig
	// ModelTools has each configured model's tools, nil where it has all.
	ModelTools map[string][]string
	// Previous is the Keyring that this one replaces, whose counts carry over.
	Previous *Keyring
}

// Keyring is an immutable set of callers.
type Keyring struct {
	// Looking up a hash tells an observer of timing nothing about the key.
	byHash map[[sha256.Size]byte]*Caller
	byName map[string]*Caller
}

// NewKeyring checks the keys. An error is a *setting.Error that starts at a key's name.
func NewKeyring(settings Settings) (*Keyring, error) {
	ring := &Keyring{byHash: map[[sha256.Size]byte]*Caller{}, byName: map[string]*Caller{}}
	if settings.MasterKey != "" || len(settings.Keys) == 0 {
		master := &Caller{Name: DefaultCaller, master: true, usage: &usage{}}
		ring.byName[DefaultCaller] = master
		if settings.MasterKey != "" {
			ring.byHash[sha256.Sum256([]byte(strings.TrimSpace(settings.MasterKey)))] = master
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Keys)) {
		if err := ring.add(name, settings); err != nil {
			return nil, setting.In(err, name)
		}
	}
	return ring, nil
}

func (k *Keyring) add(name string, settings Settings) error {
	config := settings.Keys[name]
	hash, err := config.hash()
	switch {
	case err != nil:
		return err
	case name == DefaultCaller || name == "":
		return errors.New("this name belongs to TOOLCHAT_API_KEY; choose another")
	case k.byHash[hash] != nil:
		return errors.New("the key is the same as that of " + k.byHash[hash].Name + "; give each its own")
	case config.RequestsPerMinute < 0:
		return setting.Errorf("requests_per_minute", "write 1 or more, or 0 for no limit")
	case config.ConcurrentRuns < 0:
		return setting.Errorf("concurrent_runs", "write 1 or more, or 0 for no limit")
	}
	if err := checkNames("oversees", config.Oversees, append(slices.Collect(maps.Keys(settings.Keys)), DefaultCaller)); err != nil {
		return err
	}
	if len(settings.ModelTools) > 0 {
		if err := checkNames("models", config.Models, slices.Collect(maps.Keys(settings.ModelTools))); err != nil {
			return err
		}
	}
	caller := &Caller{
		Name: name, Tools: config.tools(settings.ModelTools), Models: config.Models, Oversees: config.Oversees,
		concurrentRuns: config.ConcurrentRuns,
	}
	var earlier *Caller
	if settings.Previous != nil {
		earlier = settings.Previous.byName[name]
	}
	caller.takeOverLimits(earlier, config.RequestsPerMinute)
	k.byHash[hash], k.byName[name] = caller, caller
	return nil
}

func (c KeyConfig) hash() (hash [sha256.Size]byte, err error) {
	key := strings.TrimSpace(c.Key)
	if (key == "") == (c.Hash == "") {
		return hash, errors.New("give either key or key_sha256, not empty; `toolchat keygen` makes both")
	}
	if key != "" {
		return sha256.Sum256([]byte(key)), nil
	}
	decoded, err := hex.DecodeString(c.Hash)
	if err != nil || len(decoded) != sha256.Size {
		return hash, setting.Errorf("key_sha256", "write the key's SHA-256 as 64 hexadecimal digits")
	}
	return [sha256.Size]byte(decoded), nil
}

// tools keeps a key that is held to some models from invoking tools that those models lack.
func (c KeyConfig) tools(modelTools map[string][]string) []string {
	if c.Tools != nil || c.Models == nil {
		return c.Tools
	}
	tools := []string{}
	for _, model := range c.Models {
		if modelTools[model] == nil {
			return nil
		}
		tools = append(tools, modelTools[model]...)
	}
	return tools
}

func checkNames(key string, names, known []string) error {
	slices.Sort(known)
	for i, name := range names {
		if !slices.Contains(known, name) {
			return setting.In(setting.Errorf(strconv.Itoa(i), "there is no %q; write one of %s", name, strings.Join(known, ", ")), key)
		}
	}
	return nil
}

// Open reports whether there are no keys, so that everyone is the DefaultCaller.
func (k *Keyring) Open() bool { return len(k.byHash) == 0 }

// Authenticate returns the caller who has key, or nil.
func (k *Keyring) Authenticate(key string) *Caller {
	if k.Open() {
		return k.byName[DefaultCaller]
	}
	return k.byHash[sha256.Sum256([]byte(key))]
}

// Caller returns the caller with that name, or nil if the key has been removed.
func (k *Keyring) Caller(name string) *Caller { return k.byName[name] }
