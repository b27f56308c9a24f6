//go:build upgrade

package upgrade

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/winhost-dev/winhost/internal/agent"
	"github.com/winhost-dev/winhost/internal/lab/windows"
)

// runAgent runs the code of whichever agent the operator has uploaded.
func (r *release) runAgent(p *windows.Process, stdin io.Reader, stdout io.Writer) error {
	path, _ := p.Machine().System.Executable()
	if exe, _ := p.Host().ReadFile(path); !bytes.Equal(exe, r.agentExe) {
		agent.Serve(p.Context(), p.Machine(), stdin, stdout)
		return nil
	}

	theirReplies, replies, err := os.Pipe()
	if err != nil {
		return err
	}
	requests, theirRequests, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirReplies.Close(), replies.Close())
	}
	defer func() { _, _ = theirReplies.Close(), theirRequests.Close() }()
	m, server := p.Machine(), rpc.NewServer()
	objects := []any{m.Files, m.Services, m.Processes, system{m.System, p.Host()}, m.Network, m.Roots}
	if err := server.Register(&Bridge{ctx: p.Context(), objects: objects}); err != nil {
		return err
	}
	go func() {
		server.ServeConn(struct {
			io.Reader
			io.WriteCloser
		}{requests, replies})
		_ = requests.Close()
	}()

	var stderr bytes.Buffer
	command := exec.CommandContext(p.Context(), filepath.Join(r.BinDir, bridgedAgent))
	command.Stdout, command.Stderr, command.ExtraFiles = lenient{stdout}, &stderr, []*os.File{theirReplies, theirRequests}
	// With Stdin set, Run would wait for the end of the input, and the agent does not.
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(input, stdin); _ = input.Close() }()
	if err := command.Run(); err != nil && p.Context().Err() == nil {
		return fmt.Errorf("the last release's agent: %w\n%s", err, &stderr)
	}
	return nil
}

// lenient spares the agent a SIGPIPE when its connection breaks. Windows has none.
type lenient struct{ io.Writer }

func (l lenient) Write(b []byte) (int, error) {
	_, _ = l.Writer.Write(b)
	return len(b), nil
}

// system adds what the last release's agent asks for, and the present one does not.
type system struct {
	agent.System
	host *windows.Host
}

func (s system) PipeListening(name string) bool { return s.host.PipeListening(name) }

// Reach returns the address at which a connection from the machine arrives.
func (s system) Reach(ctx context.Context, address string) (string, error) {
	conn, err := s.Dial(ctx, address)
	if err != nil {
		return "", err
	}
	return conn.RemoteAddr().String(), conn.Close()
}

// Bridge carries out the calls of testdata/agent on a simulated machine.
type Bridge struct {
	ctx context.Context

	mu sync.Mutex
	// objects are the parts of an agent.Machine, and then all that was opened.
	objects []any
}

// Request calls a method of an object. Args are JSON, and leave out a context.
type Request struct {
	Object int
	Method string
	Args   [][]byte
}

// Reply has the method's result as JSON, the bytes that it read, or the number of what it opened.
type Reply struct {
	Value []byte
	Error string
	Errno uint32
	EOF   bool
}

// Call fails only if the request does not fit the method.
func (b *Bridge) Call(request Request, reply *Reply) (err error) {
	method := b.method(request)
	if !method.IsValid() {
		return fmt.Errorf("object %d has no method %s", request.Object, request.Method)
	}
	var args []reflect.Value
	if method.Type().NumIn() > len(request.Args) {
		args = append(args, reflect.ValueOf(b.ctx))
	}
	for _, data := range request.Args {
		arg := reflect.New(method.Type().In(len(args)))
		if err := json.Unmarshal(data, arg.Interface()); err != nil {
			return err
		}
		args = append(args, arg.Elem())
	}
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	for _, result := range call(args) {
		switch value := result.Interface().(type) {
		case nil:
		case error:
			errno, _ := errors.AsType[agent.Errno](value)
			reply.Error, reply.Errno, reply.EOF = value.Error(), uint32(errno), errors.Is(value, io.EOF)
		case []byte:
			reply.Value = value
		case io.Closer:
			reply.Value, err = json.Marshal(b.keep(value))
		default:
			reply.Value, err = json.Marshal(value)
		}
	}
	return err
}

func (b *Bridge) method(request Request) reflect.Value {
	b.mu.Lock()
	defer b.mu.Unlock()
	object := b.objects[request.Object]
	if file, ok := object.(io.Reader); ok && request.Method == "Read" {
		return reflect.ValueOf(func(size int) ([]byte, error) {
			data := make([]byte, size)
			n, err := file.Read(data)
			return data[:n], err
		})
	}
	return reflect.ValueOf(object).MethodByName(request.Method)
}

func (b *Bridge) keep(object any) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects = append(b.objects, object)
	return len(b.objects) - 1
}
