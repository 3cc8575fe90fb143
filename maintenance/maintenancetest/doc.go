// Package maintenancetest helps to test code that uses package maintenance.
//
// [Clos] generates fabrics. A [Simulator] is a driver for a whole fabric, on a
// virtual clock, that routes traffic and counts what is lost. A [Fault] makes its
// calls fail, and a [Defect] makes its switches misbehave while every call succeeds.
// A [Design] gives it an IGP, route reflectors or multihomed hosts.
// [TestDriver] checks a driver of your own.
package maintenancetest
