package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An action is a line of a commit or a row of a checkpoint, with one field set.
// The tags name both JSON keys and Parquet fields.
type action struct {
	CommitInfo *commitInfo     `json:"commitInfo,omitempty" checkpoint:"-"`
	Protocol   *protocol       `json:"protocol,omitempty"`
	Metadata   *metadata       `json:"metaData,omitempty"`
	Txn        *setTransaction `json:"txn,omitempty"`
	Add        *add            `json:"add,omitempty"`
	Remove     *remove         `json:"remove,omitempty"`
	Sidecar    *sidecar        `json:"sidecar,omitempty" checkpoint:"read"`
}

// commitInfo is a commit's free-form provenance. It may be any JSON, so it is not decoded.
type commitInfo = json.RawMessage

// commitField returns a member of a commit's commitInfo, or "".
func commitField(actions []action, name string) string {
	for _, a := range actions {
		if a.CommitInfo != nil {
			return gjson.GetBytes(*a.CommitInfo, name).String()
		}
	}
	return ""
}

// metadataIn returns a commit's metadata action, or nil.
func metadataIn(actions []action) *metadata {
	for _, a := range actions {
		if a.Metadata != nil {
			return a.Metadata
		}
	}
	return nil
}

type metadata struct {
	ID               string     `json:"id"`
	Name             *string    `json:"name,omitempty"`
	Description      *string    `json:"description,omitempty"`
	Format           fileFormat `json:"format"`
	Schema           string     `json:"schemaString"`
	PartitionColumns []string   `json:"partitionColumns"`
	Created          *int64     `json:"createdTime,omitempty"`
	Properties       properties `json:"configuration"`
}

type fileFormat struct {
	Provider string     `json:"provider"`
	Options  properties `json:"options"`
}

type properties = map[string]string

// A setTransaction is the txn action: the last version that a streaming job has written. Our checkpoints
// must keep it.
type setTransaction struct {
	Application string `json:"appId"`
	Version     int64  `json:"version"`
	Updated     *int64 `json:"lastUpdated,omitempty"`
}

type add struct {
	URI        string          `json:"path"`
	Partition  partitionValues `json:"partitionValues"`
	Size       int64           `json:"size"`
	Modified   int64           `json:"modificationTime"`
	DataChange bool            `json:"dataChange"`
	Stats      string          `json:"stats,omitempty"`
	Tags       properties      `json:"tags,omitempty"`
	Deletions  *deletionVector `json:"deletionVector,omitempty" checkpoint:"read"`
	// TypedStats is what a checkpoint may have in place of Stats.
	TypedStats asJSON `json:"-" checkpoint:"read,stats_parsed"`
}

type remove struct {
	URI        string          `json:"path"`
	Removed    int64           `json:"deletionTimestamp"`
	DataChange bool            `json:"dataChange"`
	Extended   bool            `json:"extendedFileMetadata" checkpoint:"-"`
	Partition  partitionValues `json:"partitionValues" checkpoint:"-"`
	Size       int64           `json:"size" checkpoint:"-"`
	Deletions  *deletionVector `json:"deletionVector,omitempty" checkpoint:"read"`
}

type sidecar struct {
	URI string `json:"path"`
}

// partitionValues maps each partition key's physical name to its value. The empty text is NULL.
type partitionValues map[string]string

// MarshalJSON writes NULL as null, which more readers understand.
func (p partitionValues) MarshalJSON() ([]byte, error) {
	nullable := make(map[string]*string, len(p))
	for name, value := range p {
		nullable[name] = &value
		if value == "" {
			nullable[name] = nil
		}
	}
	return json.Marshal(nullable)
}

// key returns a string that is equal for equal maps.
func (p partitionValues) key() string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		key.WriteString(strconv.Quote(name) + strconv.Quote(p[name]))
	}
	return key.String()
}

func decodeActions(text []byte) ([]action, error) {
	actions, err := decodeSome(json.NewDecoder(bytes.NewReader(text)), math.MaxInt)
	if err == nil && actions == nil {
		return nil, errors.New("it is empty")
	}
	return actions, err
}

// decodeSome returns up to limit more actions, or nil at the end.
func decodeSome(decoder *json.Decoder, limit int) (actions []action, _ error) {
	for len(actions) < limit {
		var a action
		switch err := decoder.Decode(&a); {
		case errors.Is(err, io.EOF):
			return actions, nil
		case err != nil:
			return nil, err
		case a != (action{}) || actions == nil: // Skip a kind of action that we do not use.
			actions = append(actions, a)
		}
	}
	return actions, nil
}

func encodeActions(actions []action) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	for _, a := range actions {
		if err := encoder.Encode(a); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

// toJSON encodes a value that cannot fail to encode.
func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
