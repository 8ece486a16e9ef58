package logs

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStalledLogKeepsItsEndAndOwnsUpToTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		resume := make(chan struct{})
		w := NewQueue(func(text []byte) {
			<-resume
			got.Write(text)
		})
		fmt.Fprint(w, "first")
		synctest.Wait()
		kept := strings.Repeat("x", backlogLimit)
		fmt.Fprint(w, "dropped")
		fmt.Fprint(w, kept)

		began := time.Now()
		w.Flush(time.Second)
		close(resume)
		w.Flush(time.Hour)
		fmt.Fprint(w, "last")
		w.Flush(time.Hour)
		if want := "first\nmcpherd: 7 bytes of log were dropped\n" + kept + "last"; got.String() != want {
			t.Errorf("got %d bytes: %.60q", got.Len(), got.String())
		}
		if took := time.Since(began); took != time.Second {
			t.Errorf("the flushes took %s", took)
		}
	})
}
