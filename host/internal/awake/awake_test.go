package awake

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func expectAfter(t *testing.T, d time.Duration, expired *atomic.Bool) {
	t.Helper()
	time.Sleep(d - 1)
	synctest.Wait()
	if expired.Load() {
		t.Fatal("it expired early")
	}
	time.Sleep(time.Nanosecond)
	synctest.Wait()
	if !expired.Load() {
		t.Fatal("it did not expire")
	}
}

func TestRenewStartsTheTimeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var expired atomic.Bool
		timer := AfterFunc(time.Minute, func() { expired.Store(true) })
		time.Sleep(59 * time.Second)
		timer.Renew()
		expectAfter(t, time.Minute, &expired)
	})
}

func TestAFreezeStartsTheTimeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var expired atomic.Bool
		timer := AfterFunc(time.Minute, func() { expired.Store(true) })
		timer.timer.Reset(time.Hour) // A frozen process's timers fire late.
		time.Sleep(time.Hour)
		expectAfter(t, time.Minute, &expired)
	})
}
