// Recognises the web addresses that mean "this machine", and so mean another machine in what a remote session says.

/** A parsed URL spells each address in one way, so `0x7f.1` has become `127.0.0.1` by now. */
const LOOPBACK = /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:(7f..:\w+|0:0)\])$/;

export const isLoopback = ({ hostname }: URL): boolean => LOOPBACK.test(hostname);

export const portOf = ({ port, protocol }: URL): number => Number(port) || (protocol === "https:" ? 443 : 80);
