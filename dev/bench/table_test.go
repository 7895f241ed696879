package main

import (
	"testing"
	"time"
)

func TestTable(t *testing.T) {
	result := race("true", "ssh", 40*time.Millisecond, 80*time.Millisecond, milliseconds)
	got := table([]row{result.atLeast(1.9), result.atLeast(9), result})
	want := `| measurement | cofre   | peer | peer's  | speedup | target | verdict |
| ----------- | ------- | ---- | ------- | ------- | ------ | ------- |
| true        | 40.0 ms | ssh  | 80.0 ms | 2.00x   | 1.9x   | met     |
| true        | 40.0 ms | ssh  | 80.0 ms | 2.00x   | 9x     | missed  |
| true        | 40.0 ms | ssh  | 80.0 ms | 2.00x   |        |         |
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
