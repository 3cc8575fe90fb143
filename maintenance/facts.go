package maintenance

import (
	"encoding/json"
	"fmt"
	"math"
)

// Facts holds what a driver reads beyond the fields of [Snapshot], by name.
type Facts map[string]Value

// A Value is a number, a text or a truth value, and is just that in JSON. Exactly one field is set.
type Value struct {
	Number *float64
	Text   *string
	Bool   *bool
}

// SetNumber sets a fact of the driver's own. A number that is not finite is listed as unread.
func (s *Snapshot) SetNumber(name string, number float64) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		s.SetUnread(name, fmt.Sprintf("it is %v", number))
		return
	}
	s.setFact(name, Value{Number: &number})
}

// SetText sets a fact of the driver's own.
func (s *Snapshot) SetText(name, text string) {
	s.setFact(name, Value{Text: &text})
}

// SetBool sets a fact of the driver's own.
func (s *Snapshot) SetBool(name string, holds bool) {
	s.setFact(name, Value{Bool: &holds})
}

// SetUnread says why a fact of the driver's own could not be read. In Unread it is called "facts.NAME".
func (s *Snapshot) SetUnread(name, why string) {
	delete(s.Facts, name)
	put(&s.Unread, ownFact(name), why)
}

func (s *Snapshot) setFact(name string, value Value) {
	delete(s.Unread, ownFact(name))
	if s.Facts == nil {
		s.Facts = Facts{}
	}
	s.Facts[name] = value
}

func ownFact(name string) Fact { return Fact("facts." + name) }

// plain gives the value as JSON and expressions take it, or nil if no field is set.
func (v Value) plain() any {
	switch {
	case v.Number != nil:
		return *v.Number
	case v.Text != nil:
		return *v.Text
	case v.Bool != nil:
		return *v.Bool
	}
	return nil
}

// String gives the value for display.
func (v Value) String() string { return fmt.Sprint(v.plain()) }

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.plain()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	var decoded any
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	switch plain := decoded.(type) {
	case nil:
		*v = Value{}
	case float64:
		*v = Value{Number: &plain}
	case string:
		*v = Value{Text: &plain}
	case bool:
		*v = Value{Bool: &plain}
	default:
		return fmt.Errorf("a fact is a number, a text or a truth value, not %.40s", data)
	}
	return nil
}
