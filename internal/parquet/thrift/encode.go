package thrift

import (
	"context"
	"maps"
	"reflect"
	"slices"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// Encode returns a struct, given as a map from its fields' numbers to their values.
// Those are bool, int8, int16, int32, int64, float64, string or []byte, such a map, or
// a slice of one of these.
func Encode[Struct ~map[int]any](s Struct) []byte {
	buffer := apache.NewTMemoryBuffer()
	encoder{apache.NewTCompactProtocolConf(buffer, nil)}.value(reflect.ValueOf(s))
	return buffer.Bytes()
}

// An encoder writes to memory, and so cannot fail.
type encoder struct{ apache.TProtocol }

func (e encoder) value(v reflect.Value) {
	ctx := context.Background()
	switch wireType(v.Type()) {
	case apache.BOOL:
		_ = e.WriteBool(ctx, v.Bool())
	case apache.BYTE:
		_ = e.WriteByte(ctx, int8(v.Int()))
	case apache.I16, apache.I32, apache.I64: // which differ only in their field's header
		_ = e.WriteI64(ctx, v.Int())
	case apache.DOUBLE:
		_ = e.WriteDouble(ctx, v.Float())
	case apache.STRING:
		_ = e.WriteString(ctx, v.Convert(reflect.TypeFor[string]()).String())
	case apache.LIST:
		e.list(ctx, v)
	case apache.STRUCT:
		fields := v.Convert(reflect.TypeFor[map[int]any]()).Interface().(map[int]any)
		_ = e.WriteStructBegin(ctx, "")
		for _, id := range slices.Sorted(maps.Keys(fields)) {
			_ = e.WriteFieldBegin(ctx, "", wireType(reflect.TypeOf(fields[id])), int16(id))
			e.value(reflect.ValueOf(fields[id]))
		}
		_ = e.WriteFieldStop(ctx)
		_ = e.WriteStructEnd(ctx)
	}
}

func (e encoder) list(ctx context.Context, list reflect.Value) {
	element := func(i int) reflect.Value {
		if list.Index(i).Kind() == reflect.Interface {
			return list.Index(i).Elem()
		}
		return list.Index(i)
	}
	t := list.Type().Elem()
	if list.Len() > 0 {
		t = element(0).Type()
	}
	_ = e.WriteListBegin(ctx, wireType(t), list.Len())
	for i := range list.Len() {
		e.value(element(i))
	}
}

func wireType(t reflect.Type) apache.TType {
	switch t.Kind() {
	case reflect.Bool:
		return apache.BOOL
	case reflect.Int8:
		return apache.BYTE
	case reflect.Int16:
		return apache.I16
	case reflect.Int32:
		return apache.I32
	case reflect.Int64:
		return apache.I64
	case reflect.Float64:
		return apache.DOUBLE
	case reflect.String:
		return apache.STRING
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return apache.STRING
		}
		return apache.LIST
	case reflect.Map, reflect.Interface: // an empty []any is taken to be of structs
		return apache.STRUCT
	default:
		panic("thrift: no type for " + t.String())
	}
}
