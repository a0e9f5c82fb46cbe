package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// The guest has no network card. The agent passes DNS queries to the host, and with them every TCP
// connection to an address outside loopback.
var agentAddress = [4]byte{127, 0, 0, 53}

func startNetwork(host *channel) error {
	if err := routeEverythingLocally(); err != nil {
		return fmt.Errorf("set up routes: %w", err)
	}
	if err := startResolver(host); err != nil {
		return err
	}
	// Bound to an IPv4-mapped address, the socket takes connections of both families.
	catcher, err := listen(syscall.AF_INET6, syscall.SOCK_STREAM, &syscall.SockaddrInet6{Addr: mapped(agentAddress[:])})
	if err == nil {
		err = syscall.Listen(catcher, 1024)
	}
	if err == nil {
		err = steerConnectionsTo(catcher)
	}
	if err != nil {
		return fmt.Errorf("catch connections: %w", err)
	}
	go whenReadable(catcher, func() error { return acceptConnection(host, catcher, steeredDestination) })
	return nil
}

func startResolver(host *channel) error {
	resolver, err := listen(syscall.AF_INET, syscall.SOCK_DGRAM, &syscall.SockaddrInet4{Addr: agentAddress, Port: 53})
	if err != nil {
		return fmt.Errorf("listen for DNS: %w", err)
	}
	go whenReadable(resolver, func() error { return forwardQuery(host, resolver) })
	return nil
}

// mapped gives an IPv4 address in IPv6's form.
func mapped(four []byte) [16]byte {
	address := [16]byte{10: 0xff, 11: 0xff}
	copy(address[12:], four)
	return address
}

// steeredDestination is the accepted socket's own address, which is the one that the program asked for.
func steeredDestination(fd int, _ syscall.Sockaddr) []byte {
	local, _ := syscall.Getsockname(fd)
	if destination, ok := local.(*syscall.SockaddrInet6); ok {
		return binary.BigEndian.AppendUint16(destination.Addr[:], uint16(destination.Port))
	}
	return nil
}

func listen(family, kind int, address syscall.Sockaddr) (int, error) {
	fd, err := syscall.Socket(family, kind|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	return fd, syscall.Bind(fd, address)
}

func whenReadable(fd int, handle func() error) {
	raw, _ := os.NewFile(uintptr(fd), "socket").SyscallConn()
	_ = raw.Read(func(uintptr) bool {
		for err := handle(); err != syscall.EAGAIN; err = handle() {
			if err != nil {
				time.Sleep(10 * time.Millisecond)
			}
		}
		return false
	})
}

func forwardQuery(host *channel, resolver int) error {
	query := make([]byte, 1232)
	size, asker, err := syscall.Recvfrom(resolver, query, 0)
	if err != nil {
		return err
	}
	s, err := host.open("owned-dns", withOwner(syscall.SOCK_DGRAM, portOf(asker), query[:size]))
	if err != nil {
		return err
	}
	defer s.close()
	if answer, err := s.receive(); err == nil {
		_ = syscall.Sendto(resolver, answer.payload, 0, asker)
	}
	return nil
}

func acceptConnection(host *channel, catcher int, destinationOf func(fd int, peer syscall.Sockaddr) []byte) error {
	fd, peer, err := syscall.Accept4(catcher, syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK)
	if err != nil {
		return err
	}
	_ = syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1)
	var s *stream
	if destination := destinationOf(fd, peer); destination != nil {
		s, err = host.open("owned-tcp", withOwner(syscall.SOCK_STREAM, portOf(peer), destination))
	}
	if s == nil || err != nil {
		return syscall.Close(fd)
	}
	go relayConnection(s, fd)
	return nil
}

type dialRequest struct {
	Port int `json:"port"`
}

// dial connects the stream to a port on the guest's loopback. The result comes first, and then the data.
func dial(s *stream, request dialRequest) (any, error) {
	fd, err := connect(syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: request.Port})
	if err != nil {
		fd, err = connect(syscall.AF_INET6, &syscall.SockaddrInet6{Addr: [16]byte{15: 1}, Port: request.Port})
	}
	if err != nil {
		return nil, err
	}
	_ = s.send(tagResult, []byte("null"))
	_ = s.channel.flush()
	relayConnection(s, fd)
	return nil, errAnswered
}

func connect(family int, address syscall.Sockaddr) (int, error) {
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := syscall.Connect(fd, address); err != nil {
		syscall.Close(fd)
		return 0, err
	}
	_ = syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1)
	return fd, syscall.SetNonblock(fd, true)
}

func relayConnection(s *stream, fd int) {
	socket := os.NewFile(uintptr(fd), "connection")
	defer socket.Close()
	defer s.close()
	sending := make(chan struct{})
	go func() {
		defer close(sending)
		_, err := io.Copy(s, struct{ io.Reader }{socket})
		if err == nil {
			_ = s.send(tagEnd, nil)
		} else if !errors.Is(err, errClosed) && !errors.Is(err, os.ErrDeadlineExceeded) {
			s.closeAs(closeByReset)
		}
	}()
	err := s.copyTo(socket)
	if err == nil {
		_ = syscall.Shutdown(fd, syscall.SHUT_WR)
		_, err = s.receive()
	}
	if err == errClosed {
		// Closing with unread input would reset the connection and lose what is still on its way.
		_ = syscall.Shutdown(fd, syscall.SHUT_WR)
		_ = socket.SetReadDeadline(time.Now().Add(2 * time.Second))
		<-sending
		_, _ = io.Copy(io.Discard, struct{ io.Reader }{socket})
	} else {
		_ = syscall.SetsockoptLinger(fd, syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
	}
}
