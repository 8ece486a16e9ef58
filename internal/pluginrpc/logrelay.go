package pluginrpc

import (
	"os"
	"time"

	"github.com/mcpherd/mcpherd/internal/base/logs"
	"github.com/mcpherd/mcpherd/internal/base/mask"
	"github.com/mcpherd/mcpherd/internal/pluginrpc/pb"
)

const (
	// orphanLogLimit is how much is written to the file once the host is gone.
	orphanLogLimit = 64 << 10
	flushPatience  = 200 * time.Millisecond
)

// newLogRelay passes a server's log to the host. Once the host is gone it appends
// to the file itself, which keeps the server's last words and our kills.
func newLogRelay(frames *frameStream, open *pb.Open) *logs.Queue {
	room := orphanLogLimit
	var output mask.Stream
	for _, secret := range open.GetHidden() {
		output.Secrets = output.Secrets.With(string(secret))
	}
	return logs.NewQueue(func(text []byte) {
		if frames.send(&pb.PluginFrame{Frame: &pb.PluginFrame_Log{Log: &pb.Log{Text: text}}}) == nil || room == 0 {
			return
		}
		text = output.Next(text)
		if f, err := os.OpenFile(string(open.GetLogFile()), os.O_WRONLY|os.O_APPEND, 0); err == nil {
			n, _ := f.Write(text[:min(len(text), room)])
			room -= n
			_ = f.Close()
		}
	})
}
