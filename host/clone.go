package host

import (
	"reflect"

	"github.com/mcpherd/mcpherd/host/config"
)

// clone returns a configuration that shares nothing with cfg, so that a program may change
// its own for the next Reload. A transport of a type that is not plain data is kept as it is.
func clone(cfg *config.Config) *config.Config {
	detach(reflect.ValueOf(&cfg).Elem())
	return cfg
}

// detach replaces all that v refers to with copies. It uses reflection so that no field
// that package config gains can be forgotten.
func detach(v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			detach(field)
		}
	case reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, copyOf(value))
		}
		v.Set(copied)
	case reflect.Interface:
		switch v.Interface().(type) {
		case config.Stdio, *config.Stdio, config.HTTP, *config.HTTP, config.Custom, *config.Custom:
			v.Set(copyOf(v.Elem()))
		}
	}
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	detach(copied)
	return copied
}
