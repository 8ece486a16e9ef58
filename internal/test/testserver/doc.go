// Package testserver is a stdio MCP server that misbehaves on request.
//
// Without flags it is a good, fast server of revisions 2024-11-05 to
// 2025-11-25. It runs calls concurrently, exits on EOF or TERM, and dies of a
// second initialize.
//
// # General flags
//
//	-era E           legacy (default), modern (2026-07-28 alone) or both
//	-revision R      answer initialize with R, whatever was asked for
//	-name NAME       the name in serverInfo ("testserver")
//	-journal FILE    append one [Event] a line; processes may share a file
//	-flag-file FILE  more arguments, one a line, if FILE exists: lets a test
//	                 change how the next start behaves
//
// # Process flags
//
//	-exit N          exit at once with status N
//	-start-delay D   read nothing for D
//	-start-after F   read nothing until file F exists
//	-exit-delay D    take D to shut down after EOF or TERM
//	-ignore-eof      live on after EOF
//	-ignore-term     survive TERM, INT, HUP and PIPE
//	-mb N            hold N MiB
//	-serial          handle one message at a time, pings and EOF included
//	-helper SPEC     start a helper, and wait until it is set up (repeatable)
//
// A helper is never stopped by the server. SPEC is a comma-separated list:
//
//	child       an ordinary child; the default
//	detach      double-forked, in a session of its own
//	stubborn    survives TERM, INT and HUP
//	stdout      holds the server's stdout and stderr open
//	scrub       has an empty environment
//	title       overwrites its command line, as npx does
//	mb=N        holds N MiB
//	lock=FILE   holds a lock; if that is taken, the server's start fails
//	name=NAME   shows in its command line and in the journal
//
// Helpers, and a server that ignores EOF, give up after an hour, in case the
// test that started them was killed.
//
// # Wire flags
//
//	-on METHOD=FAULT       see below (repeatable)
//	-banner TEXT           print a line on stdout at the start (repeatable)
//	-noise                 put text, a blank line and a JSON log before each message
//	-framing F             lf (default), crlf, crcrlf or content-length
//	-encoding E            utf8 (default), bom, latin1 or utf16
//	-stderr TEXT           print a line on stderr at the start (repeatable)
//	-stderr-flood N        write N bytes to stderr before each answer
//	-ids T                 echo numeric ids as same (default), string or float
//	-answer-notifications  answer them, with a null id
//	-answer-cancelled      answer calls that were cancelled
//	-late-progress         report progress after each result
//
// The faults of -on, as in "-on initialize=hang" or "-on ping=error":
//
//	hang          never answer this method
//	error         answer with an internal error
//	junk          print a line that is not JSON, and no answer
//	bad-result    answer with a result that is not an object
//	exit          exit with status 1
//	mute          answer nothing ever again
//	deaf          stop reading stdin
//	close-stdout  close stdout and live on
//
// # Catalogue flags
//
//	-tools A,B       offer only these tools; a name not listed below acts as echo
//	-read-only A,B   give these tools a readOnlyHint
//	-output-schema S give each tool this outputSchema
//	-generate N      add N tools, tool_0 and so on, that act as echo
//	-malformed       add a null entry, and tools with a bad or missing name or schema
//	-prompts A,B     the prompts ("greet"); each takes the argument "name"
//	-resources A,B   the resources' URIs ("test://greeting")
//	-templates A,B   the resource templates ("test://items/{id}")
//	-page N          list N entries a page
//	-paging P        honest (default), endless (ever new cursors), loop (back to
//	                 the first page) or empty (the last page's cursor is "")
//	-roots           ask for roots after the handshake and whenever they change
//	-roots-delay D   apply the answer only after D
//
// An empty -prompts, or empty -resources and -templates, drops the capability.
// Completions, resource subscriptions and log levels always work.
//
// # Tools
//
// A tool answers with one text block. Where that holds a JSON object, it is
// the structuredContent too.
//
//	echo      its arguments, byte for byte
//	info      an [Info]
//	wait      {file, ms, progress_ms} waits until the file exists or the time is
//	          up; with neither, until it is cancelled. Given a progress token, it
//	          reports at once and then every progress_ms.
//	task      as wait, but as a task of revision 2025-11-25 if the call asks for one
//	crash     {status, stderr} exits; the status defaults to 1
//	big       {bytes, escaped, id_last, unended} that many bytes of base64 or of
//	          text full of escapes; unended leaves the line open and then hangs
//	raw       {result} or {error} as the answer, byte for byte; {line} is printed first
//	spawn     {helper} starts the helper of that SPEC; answers {pid}
//	sample, elicit, roots
//	          {params} ask the client, by a request or by input_required as the
//	          era has it; they answer with the client's result
//	log       {level, data, stderr} sends a log message, if the level is wanted
//	notify    {add_tool, list, updated} adds a tool; reports a change of that list
//	          (tools, prompts or resources); reports an update of that URI to
//	          its subscribers
package testserver
