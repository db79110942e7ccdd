package remote

import (
	"bytes"
	"cmp"
	"fmt"
	"mime/multipart"
	"strings"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
)

// Format is a way to write a request's body.
type Format int

// The formats, from the least to the most wanted.
const (
	Text Format = iota
	Multipart
	Form
	JSON
)

// FormatOf returns the format for a Content-Type.
func FormatOf(contentType string) Format {
	switch mediaType := mediaTypeOf(contentType); {
	case strings.HasSuffix(mediaType, "/json"), strings.HasSuffix(mediaType, "+json"):
		return JSON
	case mediaType == "application/x-www-form-urlencoded":
		return Form
	case mediaType == "multipart/form-data":
		return Multipart
	}
	return Text
}

func mediaTypeOf(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// Body says how a request's body is made.
type Body struct {
	ContentType string
	// Argument names the one argument that is the whole body. If it is empty, the
	// body is an object of all arguments that are no Param.
	Argument string
	// Optional leaves the body out, and does not send an empty object, if no argument goes into it.
	Optional bool
	// Names has the fields that the service calls differently than the model does.
	Names map[string]string
	// Styles says how a form's fields are written. A form's default is Plain for
	// a list of simple values, and DeepObject for anything nested.
	Styles map[string]Style
}

// argument is one member of a call's arguments.
type argument struct {
	name  string
	value gjson.Result
}

// encode returns the body and its Content-Type, or nothing if there is no body to send.
func (b *Body) encode(arguments []argument) (body []byte, contentType string, err error) {
	var members []string
	var value gjson.Result
	for _, a := range arguments {
		switch b.Argument {
		case "":
			members = append(members, chat.Quote(cmp.Or(b.Names[a.name], a.name))+":"+a.value.Raw)
		case a.name:
			value = a.value
		default:
			return nil, "", fmt.Errorf("it has no argument %q; leave that out", chat.Excerpt(a.name))
		}
	}
	if b.Argument == "" && (len(members) > 0 || !b.Optional) {
		value = gjson.Parse("{" + strings.Join(members, ",") + "}")
	}
	switch format := FormatOf(b.ContentType); {
	case !value.Exists():
		return nil, "", nil
	case format == JSON:
		return []byte(value.Raw), b.ContentType, nil
	case format == Text || !value.IsObject():
		return []byte(scalar(value)), b.ContentType, nil
	case format == Multipart:
		return b.multipart(value)
	default:
		body, err = b.form(value)
		return body, b.ContentType, err
	}
}

func (b *Body) form(object gjson.Result) ([]byte, error) {
	var body []byte
	err := b.fields(object, func(f field) error {
		body = append(append(body, '&'), f.encode()...)
		return checkFormSize(len(body))
	})
	return bytes.TrimPrefix(body, []byte("&")), err
}

func (b *Body) multipart(object gjson.Result) (body []byte, contentType string, err error) {
	var buffer bytes.Buffer
	writer := multipart.NewWriter(&buffer)
	err = b.fields(object, func(f field) error {
		return cmp.Or(writer.WriteField(f.name, f.style.join(f.parts, verbatim)), checkFormSize(buffer.Len()))
	})
	err = cmp.Or(err, writer.Close())
	return buffer.Bytes(), writer.FormDataContentType(), err
}

// checkFormSize is needed because a form repeats a name for each value under it.
func checkFormSize(size int) error {
	const maxFormBytes = 64 << 20
	if size > maxFormBytes {
		return fmt.Errorf("the arguments make a form of more than %d MiB; send less", maxFormBytes>>20)
	}
	return nil
}

func (b *Body) fields(object gjson.Result, add func(field) error) error {
	names := map[string]bool{}
	for name := range chat.Members(object.Raw) {
		names[foldName(name)] = true
	}
	nests := FormatOf(b.ContentType) == Form
	for key, value := range object.ForEach {
		// A server would merge user[] into user, which may be an injected argument.
		if outer, _, isPart := strings.Cut(foldName(key.Str), "["); isPart && names[outer] {
			return errAlreadySet(key.Str)
		}
		style, chosen := b.Styles[key.Str]
		if !chosen {
			style.Name = Plain
			if nests && (value.IsObject() || value.Get("0").Type == gjson.JSON) {
				style.Name = DeepObject
			}
		}
		if err := style.fields(key.Str, value, add); err != nil {
			return err
		}
	}
	return nil
}
