<?xml version="1.0"?>
<net name="part" version="10">
	<layers>
		<layer id="0" name="frames" type="Parameter" version="opset1">
			<data shape="1,5,4" element_type="f16" />
			<output>
				<port id="0" precision="FP16" names="frames">
					<dim>1</dim>
					<dim>5</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="constant~0" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="0" size="16" />
			<output>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="while/MatMul/MatMul/Reshape" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP16">
					<dim>1</dim>
					<dim>5</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP16">
					<dim>5</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="constant~1" type="Const" version="opset1">
			<data element_type="f16" shape="8, 4" offset="16" size="64" />
			<output>
				<port id="0" precision="FP16">
					<dim>8</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="while/Reshape" type="MatMul" version="opset1">
			<data transpose_a="false" transpose_b="true" />
			<input>
				<port id="0" precision="FP16">
					<dim>5</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP16">
					<dim>8</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP16" names="while/Reshape">
					<dim>5</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="while/Reshape/result" type="Result" version="opset1">
			<input>
				<port id="0" precision="FP16">
					<dim>5</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
		<edge from-layer="2" from-port="2" to-layer="4" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="4" to-port="1" />
		<edge from-layer="4" from-port="2" to-layer="5" to-port="0" />
	</edges>
	<rt_info />
</net>
