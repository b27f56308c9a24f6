package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// Names that OVN-Kubernetes and WMCO give to what is in HNS.
const (
	OverlayNetwork     = "OVNKubernetesHybridOverlayNetwork"
	BaseOverlayNetwork = "BaseOVNKubernetesHybridOverlayNetwork"
	VIPEndpoint        = "VIPEndpoint"
)

// networkPatience is how long hybrid-overlay-node may take to make its network.
// It says itself that each of its two may take a minute.
const networkPatience = 2 * time.Minute

var cniPlugins = []string{"win-overlay.exe", "host-local.exe"}

// prepareOverlay takes what is there already, and adds the source VIP to the
// service's results.
func (c *call) prepareOverlay(want *protocol.Generation, service *protocol.Service) error {
	overlay := service.Recipe.Overlay
	if overlay == nil {
		return nil
	}
	c.progress("preparing the network %s", OverlayNetwork)
	var network *hnsNetwork
	var problem error
	found, err := c.poll(networkPatience, func() (bool, error) {
		network, problem = c.overlayNetwork()
		return problem == nil, nil
	})
	if err != nil {
		return err
	}
	if !found {
		if maker := want.Service(overlay.Maker); maker != nil {
			if lines, _ := c.logSinceStart(maker, causeLines); len(lines) > 0 {
				problem = fmt.Errorf("%w; %s ends, %s", problem, maker.Log, protocol.NewestFirst(strings.Join(lines, "\n")))
			}
		}
		return fmt.Errorf("after %s, %w", networkPatience, problem)
	}
	// The endpoint gets its address before any pod can.
	if service.Results[protocol.SourceVIPKey], err = c.hostEndpoint(network, VIPEndpoint); err != nil {
		return err
	}
	for _, name := range cniPlugins {
		if err := c.installPlugin(c.findPlugin(overlay, name), protocol.Join(protocol.CNIBinDir, name)); err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
	}
	for _, file := range overlayFiles(want, service, network) {
		if !c.holds(file) {
			if err := c.writeFile(file.Path, []byte(file.Content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// overlayNetwork fails unless the network is whole.
func (c *call) overlayNetwork() (*hnsNetwork, error) {
	network, err := c.findNetwork(OverlayNetwork)
	switch {
	case err != nil:
		return nil, err
	case network == nil:
		return nil, errNoNetwork
	case len(network.Subnets) == 0 || network.ManagementIP == "":
		return nil, fmt.Errorf("the network %s has no subnet or no management address", OverlayNetwork)
	}
	return network, nil
}

var errNoNetwork = errors.New("there is no network " + OverlayNetwork + ", which hybrid-overlay-node makes")

func (c *call) holds(file protocol.File) bool {
	content, err := c.readFile(file.Path)
	return err == nil && string(content) == file.Content
}

// findPlugin returns "" if no folder has it.
func (c *call) findPlugin(overlay *protocol.Overlay, name string) string {
	for _, dir := range overlay.Plugins {
		if found, _ := c.exists(protocol.Join(dir, name)); found {
			return protocol.Join(dir, name)
		}
	}
	return ""
}

func (c *call) sameContent(a, b string) bool {
	first, firstErr := c.Files.Checksum(a)
	second, secondErr := c.Files.Checksum(b)
	return firstErr == nil && secondErr == nil && first == second
}

// installPlugin copies, since containerd looks in one folder that never moves.
func (c *call) installPlugin(source, path string) error {
	if c.sameContent(source, path) {
		return nil
	}
	file, err := c.Files.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	temp := tempName(path)
	defer func() { _ = c.Files.Remove(temp) }()
	if err := c.createFile(temp, file); err != nil {
		return err
	}
	if found, _ := c.exists(path); !found {
		return c.rename(temp, path)
	}
	return c.mend(temp, path)
}

// overlayFiles are in JSON, which kube-proxy reads as well as YAML.
func overlayFiles(g *protocol.Generation, service *protocol.Service, network *hnsNetwork) []protocol.File {
	type object = map[string]any
	overlay := service.Recipe.Overlay
	policy := func(kind string, settings object) object {
		return object{"name": "EndpointPolicy", "value": object{"type": kind, "settings": settings}}
	}
	policies := []object{policy("OutBoundNAT", object{"exceptionList": overlay.ServiceCIDRs})}
	for _, cidr := range overlay.ServiceCIDRs {
		policies = append(policies, policy("SDNRoute", object{"destinationPrefix": cidr, "needEncap": true}))
	}
	policies = append(policies, policy("ProviderAddress", object{"providerAddress": network.ManagementIP}))
	file := func(path string, content object) protocol.File {
		data, _ := json.MarshalIndent(content, "", "  ") // Strings, numbers and booleans always marshal.
		return protocol.File{Path: path, Content: string(data) + "\n"}
	}
	return []protocol.File{
		file(overlay.ProxyConfig, object{
			"apiVersion":       "kubeproxy.config.k8s.io/v1alpha1",
			"kind":             "KubeProxyConfiguration",
			"mode":             "kernelspace",
			"hostnameOverride": g.NodeName,
			"clusterCIDR":      service.Values[protocol.SubnetKey],
			"clientConnection": object{"kubeconfig": overlay.Kubeconfig},
			"logging":          object{"verbosity": overlay.Verbosity},
			"featureGates":     overlay.FeatureGates,
			"winkernel":        object{"networkName": network.Name, "sourceVip": service.Results[protocol.SourceVIPKey], "enableDSR": true},
		}),
		file(protocol.OverlayCNIConfig, object{
			"cniVersion":   "0.2.0",
			"name":         network.Name,
			"type":         "win-overlay",
			"apiVersion":   2,
			"capabilities": object{"portMappings": true, "dns": true},
			"ipam":         object{"type": "host-local", "subnet": network.Subnets[0].AddressPrefix},
			"policies":     policies,
		}),
	}
}

// overlayDrift is the rule after a reboot: hybrid-overlay-node makes its network
// anew, with no endpoint, and kube-proxy starts with the old source VIP.
func (c *call) overlayDrift(drift *protocol.Drift) {
	service := c.state.Current.OverlayService()
	if service == nil {
		return
	}
	err := c.checkOverlay(service)
	if err == nil {
		return
	}
	drift.Overlay, drift.OverlayProblem = []string{service.Name}, err.Error()
	// It makes the network only when it starts, and soon after a boot may be at it still.
	if maker := service.Recipe.Overlay.Maker; maker != "" && errors.Is(err, errNoNetwork) && c.System.Now().Sub(c.facts.BootedAt) > networkPatience {
		drift.Overlay = append(drift.Overlay, maker)
	}
}

func (c *call) checkOverlay(service *protocol.Service) error {
	network, err := c.overlayNetwork()
	if err != nil {
		return err
	}
	if endpoint, err := c.findEndpoint(network, VIPEndpoint); err != nil {
		return err
	} else if endpoint == nil || endpoint.IPAddress != service.Results[protocol.SourceVIPKey] {
		return fmt.Errorf("the endpoint %s is gone, as after every reboot", VIPEndpoint)
	}
	for _, file := range overlayFiles(c.state.Current, service, network) {
		if !c.holds(file) {
			return fmt.Errorf("file %s is missing or does not match the network", file.Path)
		}
	}
	for _, name := range cniPlugins {
		if path := protocol.Join(protocol.CNIBinDir, name); !c.sameContent(c.findPlugin(service.Recipe.Overlay, name), path) {
			return fmt.Errorf("file %s was changed or deleted", path)
		}
	}
	return nil
}

// eraseOverlayFiles is for a host that is to run no overlay. The networks stay:
// pods may be on them, and they may be from before winhost.
func (c *call) eraseOverlayFiles(want *protocol.Generation) error {
	for _, g := range c.state.Live() {
		if service := g.OverlayService(); service != nil && want.OverlayService() == nil {
			paths := []string{protocol.OverlayCNIConfig, service.Recipe.Overlay.ProxyConfig}
			for _, name := range cniPlugins {
				paths = append(paths, protocol.Join(protocol.CNIBinDir, name))
			}
			for _, path := range paths {
				if err := c.erase(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// removeOverlay ends with the base network, whose deletion cuts the connection.
func (c *call) removeOverlay() error {
	if !slices.ContainsFunc(slices.Concat(c.state.Installed().AllServices(), c.state.Previous.AllServices()), protocol.HasOverlay) {
		return nil
	}
	if err := c.eraseOverlayFiles(nil); err != nil {
		return err
	}
	for _, name := range []string{OverlayNetwork, BaseOverlayNetwork} {
		network, err := c.findNetwork(name)
		if err == nil && network != nil {
			c.progress("deleting the network %s", name)
			err = c.hns("DELETE", "/networks/"+network.ID, nil, nil)
		}
		if err != nil {
			return fmt.Errorf("deleting the network %s: %w", name, err)
		}
	}
	return nil
}
